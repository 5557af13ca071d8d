#include "worker/inspect/faults.h"

#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/signals.h"

#define RECENT_NS (SECOND * 1000)
#define LARGEST_FRAME (4096 * MIB)
#define MMAP_REACH (256 * 1024 * MIB)
#define INSTRUCTION_BYTES_SHOWN 8

/* Whether the handler still runs, or has returned to the very same instruction. */
static bool is_on_stack(const struct caught_fault *fault, const struct stack *stack)
{
    VEC_FOREACH(frame, &stack->frames)
        if (frame->pc_is_exact && frame->pc == fault->registers.value[REGISTER_PC] &&
            frame->sp == fault->registers.value[REGISTER_SP])
            return true;
    return false;
}

static bool has_signal_frame(const struct stack *stack)
{
    VEC_FOREACH(frame, &stack->frames)
        if (frame->signal_frame)
            return true;
    return false;
}

const struct caught_fault *inspect_unfinished_fault(const struct thread_snapshot *thread,
                                                    const struct stack *stack, uint64_t now_ns)
{
    const struct caught_faults *caught = &thread->caught;
    const struct caught_fault *fault = NULL;
    for (uint64_t back = MIN(caught->count, CAUGHT_FAULTS_KEPT); back > 0; back--) {
        fault = &caught->faults[(caught->count - back) % CAUGHT_FAULTS_KEPT];
        if (is_on_stack(fault, stack))
            return fault;
    }
    /* A handler that cannot be unwound hides its signal frame. Go by time, but not for a thread
     * that takes faults as a matter of course. */
    const bool may_be_hidden = stack->cut && !has_signal_frame(stack) && caught->count == 1;
    return may_be_hidden && now_ns - fault->time_ns < RECENT_NS ? fault : NULL;
}

bool inspect_is_self_inflicted(const struct snapshot *snapshot)
{
    return snapshot->signal.sender_pid == snapshot->process.sample.header.pid;
}

static uint64_t stack_top(const struct snapshot *snapshot, const struct thread_snapshot *thread)
{
    return thread->detail.registers.value[REGISTER_SP] < thread->detail.thread_pointer
               ? thread->detail.thread_pointer
               : snapshot->process.stack_start;
}

/* A frame that does not fit is touched near sp, or between sp and the stack's real bottom. */
static bool is_below_stack(struct snapshot *snapshot, const struct thread_snapshot *thread,
                           uint64_t address)
{
    const uint64_t sp = thread->detail.registers.value[REGISTER_SP];
    uint8_t byte;
    if (address < sp)
        return sp - address <= SMALLEST_PAGE;
    return address < stack_top(snapshot, thread) && address - sp < LARGEST_FRAME &&
           !memory_read(&snapshot->memory, sp, &byte, sizeof(byte));
}

static char *read_instruction(struct snapshot *snapshot, uint64_t pc)
{
    struct text bytes = {0};
    uint8_t byte;
    for (int i = 0; i < INSTRUCTION_BYTES_SHOWN && memory_read(&snapshot->memory, pc + i, &byte, 1);
         i++)
        text_format(&bytes, "%s%02x", i ? " " : "", byte);
    return text_take(&bytes);
}

static void describe_backing(const struct mapping *mapping, struct signal_report *report)
{
    const struct backing_file *file = &mapping->backing;
    report->file_offset = report->address - mapping->start + mapping->offset;
    if (report->file_offset - report->file_offset % getpagesize() >= file->size) {
        report->backing = BACKING_TOO_SHORT;
        report->backing_bytes = file->size;
    } else if (file->full_tmpfs_size) {
        report->backing = BACKING_FULL;
        report->backing_bytes = file->full_tmpfs_size;
    } else if (file->has_huge_pages) {
        report->backing = BACKING_HUGE_PAGES;
    }
}

/* mmap works downwards from the first libraries, and leaves what it has handed out in between. */
static bool is_among_mappings(const struct snapshot *snapshot, uint64_t address)
{
    VEC_FOREACH(mapping, &snapshot->mappings)
        if (mapping->start > address && mapping->module != NO_MODULE)
            return mapping->start - address < MMAP_REACH &&
                   !string_equals(mapping->path, snapshot->exe);
    return false;
}

/* NULL unless the instruction lies in memory that the process has made executable. */
static const char *generator_of(const struct snapshot *snapshot, uint64_t pc)
{
    static const char *const generators[][2] = {
        {"libllvmlite*", "Numba"},
        {"libjvm.so", "the JVM"},
        {"xla_extension*|libjax_common*|libtensorflow_cc*", "XLA"},
        {"libtriton*", "Triton"},
        {"libdnnl*|libtorch_cpu*", "oneDNN or PyTorch"},
    };
    const struct mapping *code = snapshot_find_mapping(snapshot, pc);
    if (!code || !code->is_executable || code->path)
        return NULL;
    ARRAY_FOREACH(generator, generators)
        VEC_FOREACH(module, &snapshot->modules)
            if (string_matches(path_base_name(module->path), (*generator)[0]))
                return (*generator)[1];
    return "a just-in-time compiler";
}

void inspect_signal(struct snapshot *snapshot, const struct thread_snapshot *thread,
                    const struct signal_facts *signal, struct signal_report *report)
{
    signal_describe(signal, thread->detail.sample.tid, report);
    if (!report->is_fault)
        return;
    const struct mapping *mapping = snapshot_find_mapping(snapshot, signal->address);
    if (mapping)
        report->mapping = string_copy(string_or(mapping->path, "anonymous memory"));
    report->is_below_stack =
        signal->number == SIGSEGV && is_below_stack(snapshot, thread, signal->address);
    const uint64_t *registers = thread->detail.registers.value;
    report->is_read_only = mapping && mapping->is_read_only;
    report->is_among_mappings = !mapping && is_among_mappings(snapshot, signal->address);
    report->generator = string_copy(generator_of(snapshot, registers[REGISTER_PC]));
    if (report->is_below_stack)
        report->stack_bytes = stack_top(snapshot, thread) - registers[REGISTER_SP];
    if (signal->number == SIGILL)
        report->instruction = read_instruction(snapshot, registers[REGISTER_PC]);
    if (signal->number == SIGBUS && mapping && mapping->backing.is_known)
        describe_backing(mapping, report);
}
