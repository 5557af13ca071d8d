/* Python exceptions that end a process or a thread. The probes are on functions that only print
 * one, so to raise and to catch costs nothing. */
#include "exception_copy.h"

#define FRAMES_OF_A_HOOK 64
#define ENVIRONMENT_LIMIT (64 << 10)

/* How names end, as words in memory. */
#define NAME_MODULE 0x3e656c75646f6d3cULL    /* <module> */
#define NAME_AS_MAIN 0x6e69616d5f73615fULL   /* _run_module_as_main */
#define NAME_PRINT_EXC 0x6378655f746e6972ULL /* print_exc */
#define NAME_BOOTSTRAP 0x7061727473746f6fULL /* _bootstrap */
#define NAME_SYSTEM_EX 0x78456d6574737953ULL /* SystemExit, in two parts */
#define NAME_IT 0x7469

/* What is on the stack of the thread that prints an exception. */
enum printer {
    PRINTER_SCRIPT,    /* the script goes on */
    PRINTER_HOOK,      /* the script has ended */
    PRINTER_BOOTSTRAP, /* multiprocessing, which then exits */
};

/* These two are by the process's start time. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, uint64_t);
    __type(value, uint8_t);
} reported SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, uint64_t);
    __type(value, struct thread_exception);
} thread_exceptions SEC(".maps");

static __always_inline bool is_script(uint64_t name)
{
    return name == NAME_MODULE || name == NAME_AS_MAIN;
}

VERIFIED_ONCE uint64_t find_own_state(uint64_t id, uint64_t interpreter)
{
    const struct exception_walk *walk = walk_of(id);
    const struct task_struct *task = current_task();
    if (!walk)
        return 0;
    const uint64_t own = thread_pointer_of(task);
    uint64_t state = word_at(interpreter + walk->python.interpreter_threads);
    for (int i = 0; i < MAX_THREAD_STATES && state; i++) {
        if (word_at(state + walk->python.thread_id) == own)
            return state;
        state = word_at(state + walk->python.thread_next);
    }
    return 0;
}

VERIFIED_ONCE int find_printer(uint64_t id, uint64_t base)
{
    const struct exception_walk *walk = walk_of(id);
    if (!walk)
        return PRINTER_SCRIPT;
    const struct python_walk *python = &walk->python;
    uint64_t interpreter = word_at(base + python->head), state = 0;
    for (int i = 0; i < MAX_INTERPRETERS && interpreter && !state; i++) {
        state = find_own_state(id, interpreter);
        interpreter = word_at(interpreter + python->interpreter_next);
    }
    uint64_t frame = word_at(state + python->thread_frame), callee = 0;
    if (python->cframe_frame != PYTHON_NO_FIELD)
        frame = word_at(frame + python->cframe_frame);
    for (int i = 0; i < FRAMES_OF_A_HOOK && frame; i++) {
        const uint64_t name =
            end_of_name(id, word_at(frame + python->frame_code) & ~(uint64_t)python->code_tag_mask);
        if (name == NAME_BOOTSTRAP && callee == NAME_PRINT_EXC)
            return PRINTER_BOOTSTRAP;
        if (is_script(name))
            return PRINTER_SCRIPT;
        callee = name;
        frame = word_at(frame + python->frame_previous);
    }
    return state && !frame ? PRINTER_HOOK : PRINTER_SCRIPT;
}

/* A failed read zeroes. */
#define RESERVE_ZEROED(pointer)                                                                    \
    ((pointer) = bpf_ringbuf_reserve(&events, sizeof(*(pointer)), 0),                              \
     (pointer) && (bpf_probe_read_kernel(pointer, sizeof(*(pointer)), NULL), true))

static __noinline bool begin_death(const struct task_struct *task)
{
    struct death_record *death;
    if (ring_backlog() >= EVENT_RING_SIZE / 4 || !RESERVE_ZEROED(death))
        return false;
    death->process.sample.header = own_header(RECORD_DEATH, sizeof(*death));
    read_process_detail(&death->process, task);
    death->time_ns = bpf_ktime_get_ns();
    death->tid = visible_tid(task);
    bpf_ringbuf_submit(death, BPF_RB_NO_WAKEUP);
    return true;
}

static __noinline void end_death(const struct task_struct *task, uint64_t digest)
{
    struct death_thread_record *record;
    if (!RESERVE_ZEROED(record))
        return;
    record->thread.sample.header = own_header(RECORD_DEATH_THREAD, sizeof(*record));
    read_thread_detail(&record->thread, task);
    record->python_digest = digest;
    bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}

/* Inlined because calls may nest only eight deep. */
static __always_inline uint64_t copy_chain(uint64_t id, uint64_t exception)
{
    const struct exception_walk *walk = walk_of(id);
    uint64_t digest = 0, cause = 0;
    for (int i = 0; walk && exception && i < EXCEPTIONS_IN_CHAIN; i++) {
        digest = mix(digest, copy_exception(id, exception, cause != 0));
        cause = word_at(exception + walk->cause);
        const bool hides_context = (uint8_t)word_at(exception + walk->hides_context);
        exception = cause ?: hides_context ? 0 : word_at(exception + walk->context);
    }
    return digest;
}

/* An exception that came out of the script has that as its traceback's first entry. */
static __always_inline int consider(const struct saved_registers *saved, bool is_hook,
                                    uint64_t exception)
{
    const struct task_struct *task = current_task();
    const uint64_t start_ns = start_ns_of(task);
    const uint64_t id = exception_walk_key(visible_pid(task), saved->pc);
    const struct exception_walk *walk = walk_of(id);
    if (!walk || !is_main_thread(task))
        return 0;
    const enum printer printer =
        find_printer(id, saved->pc - (is_hook ? walk->sites.hook : walk->sites.cause_getter));
    const uint8_t yes = 1;
    if (printer == PRINTER_SCRIPT ||
        (printer == PRINTER_HOOK &&
         !is_script(end_of_name(id, code_of_entry(id, word_at(exception + walk->traceback))))) ||
        bpf_map_update_elem(&reported, &start_ns, &yes, BPF_NOEXIST) != 0)
        return 0;
    if (!begin_death(task)) {
        count_lost_record();
        return 0;
    }
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);
    const uint64_t arguments = BPF_CORE_READ(mm, arg_start);
    copy_bytes(arguments, at_most(BPF_CORE_READ(mm, arg_end) - arguments, ARGUMENTS_LIMIT));
    const uint64_t variables = BPF_CORE_READ(mm, env_start);
    copy_bytes(variables, at_most(BPF_CORE_READ(mm, env_end) - variables, ENVIRONMENT_LIMIT));
    end_death(task, copy_chain(id, exception));
    return 0;
}

/* sys.excepthook(type, value, traceback), with its arguments in an array. */
SEC("uprobe")
int on_hook(struct saved_registers *saved)
{
    return consider(saved, true,
                    function_argument(saved, 2) == 3
                        ? word_at(function_argument(saved, 1) + sizeof(uint64_t))
                        : 0);
}

/* Whatever formats a traceback in Python asks for exception.__cause__. */
SEC("uprobe")
int on_cause_read(struct saved_registers *saved)
{
    return consider(saved, false, function_argument(saved, 0));
}

static __always_inline bool is_system_exit(uint64_t name)
{
    return word_at(name) == NAME_SYSTEM_EX && (word_at(name + 3) >> 40) == NAME_IT;
}

/* threading.excepthook(arguments), a tuple that starts with the type. */
SEC("uprobe")
int on_thread_hook(struct saved_registers *saved)
{
    const struct task_struct *task = current_task();
    const struct exception_walk *walk = walk_of(exception_walk_key(visible_pid(task), saved->pc));
    if (!walk)
        return 0;
    struct thread_exception ended = {bpf_ktime_get_ns(), visible_tid(task)};
    const uint64_t name =
        word_at(word_at(function_argument(saved, 1) + walk->tuple_items) + walk->type_name);
    const uint64_t start_ns = start_ns_of(task);
    if (word_at(name & ~7ULL) &&
        bpf_probe_read_user_str(ended.type, sizeof(ended.type), (const void *)name) > 1 &&
        !is_system_exit(name))
        bpf_map_update_elem(&thread_exceptions, &start_ns, &ended, BPF_ANY);
    return 0;
}
