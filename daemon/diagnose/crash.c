/* Why a process died of a signal. */
#include <inttypes.h>
#include <signal.h>

#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/verdict.h"

#define NULL_REACH (64 * KIB) /* the kernel maps nothing this low */
#define FRAMES_OF_AN_ABORT 16

static const char next_for_bug[] = "a bug in that code or in what it was given: send this report "
                                   "to its maintainers.";

struct crash {
    struct incident *incident;
    const struct signal_report *signal;
    const struct stack *stack;
    const char *loading;
};

static bool conclude(const struct crash *crash, const char *cause, char *why, const char *next)
{
    verdict_set(crash->incident, CONFIDENCE_CERTAIN, cause, why, next);
    return true;
}

static bool explain_sender(const struct crash *crash)
{
    const struct signal_report *signal = crash->signal;
    if (!signal->sender_comm || signal->sender_pid == incident_subject(crash->incident)->pid)
        return false;
    return conclude(crash, "signal-sent",
                    string_format("%s was sent by %s (pid %u, uid %u): the program did not fault",
                                  signal->name, signal->sender_comm, signal->sender_pid,
                                  signal->sender_uid),
                    "find out why it was sent; the stack only shows where the program was.");
}

/* In a namespace's first process SIGABRT is ignored, and abort() ends in a fault instead. */
static bool explain_abort(const struct crash *crash)
{
    const struct stack *stack = crash->stack;
    if (crash->signal->number != SIGABRT && !stack_find_function(stack, "abort", 1))
        return false;
    if (stack_find_function(stack, "__cxa_throw|__cxa_rethrow|std::terminate", FRAMES_OF_AN_ABORT))
        return conclude(crash, "uncaught-exception", string_copy("a C++ exception was not caught"),
                        "the exception's message is on the job's stderr.");
    if (stack_find_function(stack, "__assert_fail", FRAMES_OF_AN_ABORT))
        return conclude(crash, "assertion", string_copy("an assertion failed"),
                        "the assertion's text is on the job's stderr.");
    return conclude(crash, "abort", string_copy("the program aborted itself"),
                    "its reason is usually the last thing on the job's stderr.");
}

static bool explain_segmentation_fault(const struct crash *crash)
{
    const struct signal_report *signal = crash->signal;
    const uint64_t address = signal->address;
    if (signal->number != SIGSEGV || !signal->is_fault)
        return false;
    if (string_equals(signal->code, "SI_KERNEL"))
        return conclude(crash, "wild-pointer",
                        string_copy("general protection fault: a pointer holds garbage, or vector "
                                    "data is misaligned"),
                        next_for_bug);
    const struct frame *top = crash->stack->frames.count ? crash->stack->frames.items : NULL;
    if (top && !top->module && top->offset == address)
        return conclude(crash, address < NULL_REACH ? "null-pointer" : "wild-pointer",
                        string_format("call through a %s function pointer, to 0x%" PRIx64,
                                      address < NULL_REACH ? "null" : "wild", address),
                        next_for_bug);
    if (address < NULL_REACH)
        return conclude(crash, "null-pointer",
                        string_format("null pointer dereference (address 0x%" PRIx64 ")", address),
                        next_for_bug);
    if (signal->is_below_stack)
        return conclude(crash, "stack-overflow", string_copy("stack overflow"),
                        "look for runaway recursion; if the depth is real, raise ulimit -s or the "
                        "thread's stack size.");
    if (signal->mapping)
        return conclude(
            crash, "wild-pointer",
            string_format("forbidden access to 0x%" PRIx64 ", in %s", address, signal->mapping),
            next_for_bug);
    return conclude(crash, "wild-pointer",
                    string_format("wild pointer: nothing is mapped at 0x%" PRIx64, address),
                    next_for_bug);
}

static bool explain_other_signal(const struct crash *crash)
{
    static const struct {
        uint32_t signal;
        bool is_fault;
        const char *cause, *why, *next;
    } meanings[] = {
        {SIGBUS, true, "bus-error", "mapped memory could not be read or written",
         "check the mapped file and its file system."},
        {SIGILL, true, "illegal-instruction", "illegal instruction",
         "use a build made for this CPU."},
        {SIGFPE, true, "arithmetic", "arithmetic fault, such as an integer division by zero",
         next_for_bug},
        {SIGTRAP, true, "trap", "a breakpoint instruction ran, with no debugger", next_for_bug},
        {SIGSYS, true, "forbidden-syscall", "a seccomp filter forbids a system call",
         "allow that call in the container's or unit's filter."},
        {SIGXCPU, false, "resource-limit", "the limit on CPU time was reached", "raise ulimit -t."},
        {SIGXFSZ, false, "resource-limit", "the limit on file size was reached",
         "raise ulimit -f."},
    };
    ARRAY_FOREACH(meaning, meanings)
        if (meaning->signal == crash->signal->number &&
            meaning->is_fault == crash->signal->is_fault)
            return conclude(crash, meaning->cause, string_copy(meaning->why), meaning->next);
    return conclude(crash, "signal-raised",
                    string_format("the program raised %s itself", crash->signal->name),
                    "its reason is usually the last thing on the job's stderr.");
}

/* What the loader was doing matters more than how it went wrong. */
static void add_loader_context(const struct crash *crash)
{
    const struct frame *initializer = stack_initializer(crash->stack);
    const char *why = crash->incident->why, *loading = crash->loading;
    if (initializer) {
        const char *library = path_base_name(initializer->module);
        const bool is_dependency = loading && !string_equals(path_base_name(loading), library);
        conclude(crash, "static-initializer",
                 string_format("%s, in a static initializer of %s%s%s", why, library,
                               is_dependency ? ", while loading " : "",
                               is_dependency ? loading : ""),
                 "the library fails as it loads: look for a second copy of it, or a version "
                 "mismatch with what is loaded already.");
    } else if (crash->signal->is_fault && crash->stack->frames.count &&
               frame_is_loader(crash->stack->frames.items) &&
               (loading || stack_find_function(crash->stack, "dlopen|dlmopen", MAX_FRAMES))) {
        const bool is_relocating = stack_find_function(crash->stack, "_dl_relocate_object*", 8);
        conclude(crash, "loader-fault",
                 string_format("the dynamic loader faulted while %s %s or a library that it needs",
                               is_relocating ? "relocating" : "loading",
                               string_or(loading, "a library")),
                 "the file is probably damaged or cut short: install it again.");
    } else if (loading) {
        string_replace(&crash->incident->why, string_format("%s, while loading %s", why, loading));
    }
}

void diagnose_crash(struct incident *incident)
{
    const struct process *process = incident_subject(incident);
    const struct suspect culprit =
        suspect_of(process, process_find_thread(process, process->signal.tid));
    const struct crash crash = {incident, &process->signal, culprit.stack,
                                culprit.thread ? culprit.thread->loading : NULL};
    if (culprit.thread)
        verdict_blame(incident, &culprit);
    if (!explain_sender(&crash)) {
        if (!explain_abort(&crash) && !explain_segmentation_fault(&crash))
            explain_other_signal(&crash);
        add_loader_context(&crash);
    }
    verdict_finish(incident, INCIDENT_CRASH);
}
