/* Unwinds and names this process's own stacks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#include "base/text.h"
#include "own_process.h"
#include "worker/stack/native.h"

#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static struct snapshot snapshot;
static struct stack stack;
static void (*spoil)(struct registers *registers); /* what a test changes before unwinding */
static sigjmp_buf after_fault;

static int set_up(void **state UNUSED)
{
    spoil = NULL;
    return 0;
}

static int tear_down(void **state UNUSED)
{
    stack_clear(&stack);
    snapshot_clear(&snapshot);
    return 0;
}

static FRAME void take_stack(void)
{
    own_process_snapshot(&snapshot);
    own_process_share_memory(&snapshot);
    ucontext_t context;
    getcontext(&context);
    const greg_t *saved = context.uc_mcontext.gregs;
    struct registers registers = {{[REGISTER_BX] = saved[REG_RBX],
                                   [REGISTER_FP] = saved[REG_RBP],
                                   [REGISTER_SP] = saved[REG_RSP],
                                   [REGISTER_PC] = saved[REG_RIP]}};
    if (spoil)
        spoil(&registers);
    AUTO(native_freep) struct native *native = native_new(&snapshot);
    native_unwind(native, &registers, &stack);
    native_symbolize(native, &stack, 1);
}

static const struct frame *frame_of(const char *function)
{
    VEC_FOREACH(frame, &stack.frames)
        if (string_equals(frame->function, function))
            return frame;
    fail_msg("no frame of %s", function);
    abort();
}

static const struct frame *interrupted_frame(void)
{
    VEC_FOREACH(frame, &stack.frames)
        if (frame->signal_frame)
            return frame + 1;
    fail_msg("no signal frame");
    abort();
}

static void test_main_thread_is_complete(void **state UNUSED)
{
    take_stack();
    assert_null(stack.cut);
    assert_string_equal(stack.frames.items[0].function, "take_stack");
    assert_string_equal(stack.frames.items[stack.frames.count - 1].function, "_start");
    assert_string_equal(path_base_name(frame_of("__libc_start_main")->module), "libc.so.6");
    assert_non_null(frame_of("__libc_start_main")->build_id);
    assert_int_equal(snapshot.remarks.count, 0);
}

static FRAME void *in_thread(void *unused UNUSED)
{
    take_stack();
    return NULL;
}

static void test_other_thread_is_complete(void **state UNUSED)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, in_thread, NULL), 0);
    pthread_join(thread, NULL);
    assert_null(stack.cut);
    assert_ptr_equal(frame_of("in_thread"), &stack.frames.items[1]);
}

static const int inlined_line = __LINE__ + 3;
static inline __attribute__((always_inline)) void inlined(void)
{
    take_stack();
}

static FRAME void test_inlined_call_has_both_lines(void **state UNUSED)
{
    const int call_line = __LINE__ + 1;
    inlined();
    const struct frame *inner = &stack.frames.items[1], *outer = inner + 1;
    if (!outer->file)
        skip(); /* built without -g */
    assert_string_equal(inner->function, "inlined");
    assert_true(inner->inlined);
    assert_int_equal(inner->line, inlined_line);
    assert_string_equal(outer->function, __func__);
    assert_false(outer->inlined);
    assert_int_equal(outer->line, call_line);
    assert_string_equal(path_base_name(outer->file), "test_native.c");
    assert_int_equal(inner->sp, outer->sp);
}

static FRAME void recurse(int depth)
{
    if (depth == 0)
        take_stack();
    else
        recurse(depth - 1);
}

static void test_frame_limit_cuts(void **state UNUSED)
{
    recurse(MAX_FRAMES);
    assert_int_equal(stack.frames.count, MAX_FRAMES);
    assert_string_equal(stack.cut, "deeper than 4096 frames");
}

static void lose_memory(struct registers *registers UNUSED)
{
    snapshot.memory.read_live = NULL;
}

static void test_missing_stack_bytes_cut(void **state UNUSED)
{
    spoil = lose_memory;
    take_stack();
    assert_int_equal(stack.frames.count, 1);
    assert_string_equal(stack.cut, "the rest of the stack could not be read");
}

static void lose_cmocka(struct registers *registers UNUSED)
{
    VEC_FOREACH(module, &snapshot.modules) {
        if (strstr(module->path, "libcmocka")) {
            closep(&module->fd);
            module->problem = "is gone";
        }
    }
}

static void test_unreadable_module_cuts(void **state UNUSED)
{
    spoil = lose_cmocka;
    take_stack();
    const struct frame *last = &stack.frames.items[stack.frames.count - 1];
    assert_true(string_matches(stack.cut, "libcmocka* is gone"));
    assert_true(string_matches(last->module, "*/libcmocka*"));
    assert_null(last->function);
    assert_int_equal(snapshot.remarks.count, 1);
}

static void smash_stack(struct registers *registers)
{
    static uint8_t letters[64 * KIB];
    memset(letters, 'A', sizeof(letters));
    memory_add(&snapshot.memory, registers->value[REGISTER_SP], letters, sizeof(letters));
}

static void test_smashed_stack_invents_nothing(void **state UNUSED)
{
    spoil = smash_stack;
    take_stack();
    assert_int_equal(stack.frames.count, 1);
    assert_non_null(stack.cut);
}

static FRAME void on_fault(int number UNUSED)
{
    take_stack();
    siglongjmp(after_fault, 1);
}

static FRAME void call_and_fault(void (*function)(void))
{
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, &before);
    if (sigsetjmp(after_fault, 1) == 0)
        function(); /* NOLINT(clang-analyzer-core.CallAndMessage): NULL is meant to fault */
    sigaction(SIGSEGV, &before, NULL);
}

static void test_null_call_under_a_handler(void **state UNUSED)
{
    call_and_fault(NULL);
    const struct frame *wild = interrupted_frame();
    assert_int_equal(wild->pc, 0);
    assert_null(wild->module);
    assert_string_equal(wild[1].function, "call_and_fault");
    assert_null(stack.cut);
}

static void call_generated_code(const char *code, size_t size)
{
    void *page = mmap(NULL, SMALLEST_PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    call_and_fault((void (*)(void))memcpy((char *)page + 64, code, size));
    munmap(page, SMALLEST_PAGE);
}

static void test_generated_code_with_a_frame_pointer(void **state UNUSED)
{
    /* push %rbp; mov %rsp,%rbp; push $1; hlt */
    call_generated_code("\x55\x48\x89\xe5\x6a\x01\xf4", 7);
    const struct frame *generated = interrupted_frame();
    assert_int_equal(generated->offset, generated->pc);
    assert_string_equal(generated[1].function, "call_and_fault");
    assert_null(stack.cut);
}

static void test_generated_code_without_one_cuts(void **state UNUSED)
{
    /* xor %ebp,%ebp; push $1; hlt */
    call_generated_code("\x31\xed\x6a\x01\xf4", 5);
    assert_ptr_equal(interrupted_frame(), &stack.frames.items[stack.frames.count - 1]);
    assert_string_equal(stack.cut, "generated code has no unwind information here");
}

static FRAME void fault_in_vdso(void)
{
    static struct timespec *volatile nowhere = (struct timespec *)8;
    clock_gettime(CLOCK_MONOTONIC_COARSE, nowhere);
}

static void test_vdso(void **state UNUSED)
{
    call_and_fault(fault_in_vdso);
    assert_string_equal(interrupted_frame()->module, "[vdso]");
    assert_true(frame_of("fault_in_vdso") > interrupted_frame());
    assert_null(stack.cut);
}

static void test_variables(void **state UNUSED)
{
    own_process_snapshot(&snapshot);
    AUTO(native_freep) struct native *native = native_new(&snapshot);
    AUTO_FREE char *whole = native_name_variable(native, (uintptr_t)&after_fault);
    AUTO_FREE char *part = native_name_variable(native, (uintptr_t)&after_fault + 0x28);
    assert_string_equal(whole, "after_fault");
    assert_string_equal(part, "after_fault+0x28");
    assert_null(native_name_variable(native, (uintptr_t)whole));
    assert_null(native_name_variable(native, 0));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_main_thread_is_complete),
        TEST(test_other_thread_is_complete),
        TEST(test_inlined_call_has_both_lines),
        TEST(test_frame_limit_cuts),
        TEST(test_missing_stack_bytes_cut),
        TEST(test_unreadable_module_cuts),
        TEST(test_smashed_stack_invents_nothing),
        TEST(test_null_call_under_a_handler),
        TEST(test_generated_code_with_a_frame_pointer),
        TEST(test_generated_code_without_one_cuts),
        TEST(test_vdso),
        TEST(test_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
