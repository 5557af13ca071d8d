/* What a faulting instruction tried to do. */
#include <inttypes.h>
#include <signal.h>

#include "architecture.h"
#include "base/alloc.h"
#include "diagnose/crash/crash_rules.h"

#define NULL_REACH (64 * KIB) /* the kernel maps nothing this low */

/* After a fault in the eval loop, the Python frames that it runs come first. */
static const struct frame *top_frame(const struct crash *crash)
{
    VEC_FOREACH(frame, &crash->stack->frames)
        if (frame->language == LANGUAGE_NATIVE)
            return frame;
    return NULL;
}

static bool explain_stack_overflow(const struct crash *crash)
{
    const struct signal_report *signal = crash->signal;
    const bool is_main = signal->tid == crash->process->pid;
    AUTO_FREE char *thread =
        is_main ? string_copy("the main thread") : string_format("thread %u", signal->tid);
    AUTO_FREE char *next = string_format(
        "look for runaway recursion or a huge local array; if the need is real, raise %s.",
        is_main ? "ulimit -s" : "the thread's stack size (OMP_STACKSIZE, threading.stack_size)");
    return crash_conclude(crash, "stack-overflow",
                          string_format("stack overflow: %s reached %s of stack", thread,
                                        size_label(signal->stack_bytes).text),
                          next);
}

static bool explain_read_only_write(const struct crash *crash)
{
    const struct signal_report *signal = crash->signal;
    AUTO_FREE char *why = string_format("write to 0x%" PRIx64 ", in a read-only mapping of %s",
                                        signal->address, signal->mapping);
    const bool is_data = string_starts_with(signal->mapping, "/") &&
                         !string_matches(signal->mapping, "*.so|*.so.*") &&
                         !string_equals(signal->mapping, crash->process->exe);
    return crash_conclude(crash, "read-only-write", TAKE(why),
                          is_data ? "copy the data before changing it in place, or map the file "
                                    "for writing (mmap_mode \"c\" or \"r+\")."
                                  : NEXT_FOR_BUG);
}

static bool explain_segmentation_fault(const struct crash *crash)
{
    const struct signal_report *signal = crash->signal;
    const uint64_t address = signal->address;
    if (string_equals(signal->code, "SI_KERNEL"))
        return crash_conclude(crash, "wild-pointer",
                              string_copy("general protection fault: a pointer holds garbage, or "
                                          "vector data is misaligned"),
                              NEXT_FOR_BUG);
    const struct frame *top = top_frame(crash);
    if (top && !top->module && top->offset == address)
        return crash_conclude(crash, address < NULL_REACH ? "null-pointer" : "wild-pointer",
                              string_format("call through a %s function pointer, to 0x%" PRIx64,
                                            address < NULL_REACH ? "null" : "wild", address),
                              NEXT_FOR_BUG);
    if (address < NULL_REACH)
        return crash_conclude(
            crash, "null-pointer",
            string_format("null pointer dereference (address 0x%" PRIx64 ")", address),
            NEXT_FOR_BUG);
    if (signal->is_below_stack)
        return explain_stack_overflow(crash);
    if (signal->is_read_only && signal->mapping && string_equals(signal->code, "SEGV_ACCERR"))
        return explain_read_only_write(crash);
    if (signal->is_among_mappings && string_equals(signal->code, "SEGV_MAPERR"))
        return crash_conclude(
            crash, "unmapped-memory",
            string_format("nothing is mapped at 0x%" PRIx64 ", between the process's mappings: it "
                          "was probably freed or unmapped, or is just past a large array",
                          address),
            "look for an array, a tensor or a mapped file that is used after its owner has freed "
            "or "
            "closed it.");
    if (signal->mapping || string_matches(signal->code, "SEGV_ACCERR|SEGV_PKUERR"))
        return crash_conclude(crash, "wild-pointer",
                              string_format("forbidden access to 0x%" PRIx64 ", in %s", address,
                                            string_or(signal->mapping, "mapped memory")),
                              NEXT_FOR_BUG);
    return crash_conclude(crash, "wild-pointer",
                          string_format("wild pointer: nothing is mapped at 0x%" PRIx64, address),
                          NEXT_FOR_BUG);
}

static bool explain_bus_error(const struct crash *crash)
{
    const struct signal_report *signal = crash->signal;
    const char *file = string_or(signal->mapping, "mapped memory");
    if (string_starts_with(signal->code, "BUS_MCEERR"))
        return crash_conclude(
            crash, "memory-error",
            string_format("the hardware reported an uncorrectable memory error at 0x%" PRIx64,
                          signal->address),
            "a node fault, not the job's: drain the node, read its kernel log, and run the job "
            "elsewhere.");
    if (!string_equals(signal->code, "BUS_ADRERR"))
        return crash_conclude(crash, "bus-error",
                              string_copy("bus error: a pointer holds garbage, or is misaligned"),
                              NEXT_FOR_BUG);
    if (signal->backing == BACKING_TOO_SHORT)
        return crash_conclude(
            crash, "file-truncated",
            string_format("%s is shorter than its mapping: it has %" PRIu64
                          " bytes, and byte %" PRIu64 " was wanted",
                          file, signal->backing_bytes, signal->file_offset),
            "it was cut short or is being rewritten: restore it, and replace files in use only by "
            "renaming.");
    if (signal->backing == BACKING_FULL)
        return crash_conclude(
            crash, "shm-full",
            string_format("no space for a page of %s: its tmpfs, of %s, is full", file,
                          size_label(signal->backing_bytes).text),
            "enlarge it (docker --shm-size, a larger emptyDir), delete stale files in it, or use "
            "fewer data loader workers.");
    if (signal->backing == BACKING_HUGE_PAGES)
        return crash_conclude(crash, "bus-error",
                              string_format("no huge page could be had for %s", file),
                              "raise vm.nr_hugepages, or the cgroup's hugetlb limit.");
    return crash_conclude(crash, "bus-error",
                          string_format("the kernel could not supply a page of %s", file),
                          "check its file system for I/O errors, free space and quota, and whether "
                          "another host replaced the file.");
}

static bool explain_illegal_instruction(const struct crash *crash)
{
    static const struct {
        const char *bytes, *name;
    } traps[] = {TRAP_INSTRUCTIONS}, encodings[] = {OPTIONAL_INSTRUCTIONS{"*", "an instruction"}};
    const char *bytes = crash->signal->instruction;
    const struct frame *top = top_frame(crash);
    const char *library =
        top ? string_or(path_base_name(top->module), "generated code") : "the program";
    if (!bytes)
        return crash_conclude(crash, "illegal-instruction", string_copy("illegal instruction"),
                              "use a build made for this CPU.");
    ARRAY_FOREACH(trap, traps)
        if (string_matches(bytes, trap->bytes))
            return crash_conclude(
                crash, "trap",
                string_format("%s ran a deliberate trap instruction, %s (bytes %s)", library,
                              trap->name, bytes),
                "the CPU is not to blame: a check failed, or code ran that the compiler took for "
                "unreachable. Send this report to its maintainers.");
    size_t i = 0;
    while (!string_matches(bytes, encodings[i].bytes))
        i++;
    return crash_conclude(
        crash, "illegal-instruction",
        string_format("%s has %s that this CPU refuses (bytes %s)", library, encodings[i].name,
                      bytes),
        "use a build made for this CPU (not -march=native on another), or a node that has it.");
}

bool crash_explain_fault(const struct crash *crash)
{
    const uint32_t number = crash->signal->is_fault ? crash->signal->number : 0;
    return (number == SIGSEGV && explain_segmentation_fault(crash)) ||
           (number == SIGBUS && explain_bus_error(crash)) ||
           (number == SIGILL && explain_illegal_instruction(crash));
}
