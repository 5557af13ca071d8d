/* Why a process died of a signal. */
#include <signal.h>

#include "base/alloc.h"
#include "diagnose/crash_rules.h"
#include "diagnose/frames.h"

static bool explain_sender(const struct crash *crash)
{
    const struct signal_report *signal = crash->signal;
    if (!signal->sender_comm || signal->sender_pid == crash->process->pid)
        return false;
    AUTO_FREE char *sender = signal_sender_label(signal);
    return crash_conclude(
        crash, "signal-sent",
        string_format("%s was sent by %s: the program did not fault", signal->name, sender),
        "find out why it was sent; the stack only shows where the program was.");
}

static bool explain_other_signal(const struct crash *crash)
{
    static const struct {
        uint32_t signal;
        bool is_fault;
        const char *cause, *why, *next;
    } meanings[] = {
        {SIGFPE, true, "arithmetic", "arithmetic fault, such as an integer division by zero",
         NEXT_FOR_BUG},
        {SIGTRAP, true, "trap", "a breakpoint instruction ran, with no debugger", NEXT_FOR_BUG},
        {SIGSYS, true, "forbidden-syscall", "a seccomp filter forbids a system call",
         "allow that call in the container's or unit's filter."},
        {SIGXCPU, false, "resource-limit", "the limit on CPU time was reached", "raise ulimit -t."},
        {SIGXFSZ, false, "resource-limit", "the limit on file size was reached",
         "raise ulimit -f."},
    };
    ARRAY_FOREACH(meaning, meanings)
        if (meaning->signal == crash->signal->number &&
            meaning->is_fault == crash->signal->is_fault)
            return crash_conclude(crash, meaning->cause, string_copy(meaning->why), meaning->next);
    return crash_conclude(crash, "signal-raised",
                          string_format("the program raised %s itself", crash->signal->name),
                          NEXT_WITHOUT_WORDS);
}

/* What the loader was doing matters more than how it went wrong. */
static void add_loader_context(const struct crash *crash)
{
    const struct frame *initializer = stack_initializer(crash->stack);
    const char *why = crash->incident->why, *loading = crash->loading;
    if (initializer) {
        const char *library = path_base_name(initializer->module);
        const bool is_dependency = loading && !string_equals(path_base_name(loading), library);
        crash_conclude(crash, "static-initializer",
                       string_format("%s, in a static initializer of %s%s%s", why, library,
                                     is_dependency ? ", while loading " : "",
                                     is_dependency ? loading : ""),
                       "the library fails as it loads: look for a second copy of it, or a version "
                       "mismatch with what is loaded already.");
    } else if (crash->signal->is_fault && crash->stack->frames.count &&
               frame_is_loader(crash->stack->frames.items) &&
               (loading || stack_find_function(crash->stack, "dlopen|dlmopen", MAX_FRAMES))) {
        const bool is_relocating = stack_find_function(crash->stack, "_dl_relocate_object*", 8);
        crash_conclude(
            crash, "loader-fault",
            string_format("the dynamic loader faulted while %s %s or a library that it needs",
                          is_relocating ? "relocating" : "loading",
                          string_or(loading, "a library")),
            "the file is probably damaged or cut short: install it again.");
    } else if (loading) {
        string_replace(&crash->incident->why, string_format("%s, while loading %s", why, loading));
    }
}

static void explain_own_signal(const struct crash *crash)
{
    if (!crash_explain_abort(crash) && !crash_explain_fault(crash))
        explain_other_signal(crash);
    /* Whatever code meets these, it is not to blame. */
    if (string_matches(crash->incident->cause, "memory-error|shm-full") ||
        crash_blame_rewritten_library(crash))
        return;
    if (!crash_blame_duplicate_runtime(crash) &&
        !string_matches(crash->incident->cause, "file-truncated|illegal-instruction"))
        add_loader_context(crash);
    crash_mention_changed_library(crash);
}

void diagnose_crash(struct incident *incident)
{
    const struct process *process = incident_subject(incident);
    const struct suspect culprit =
        suspect_of(process, process_find_thread(process, process->signal.tid));
    const struct crash crash = {incident, process, &process->signal, culprit.stack,
                                culprit.thread ? culprit.thread->loading : NULL};
    if (culprit.thread)
        verdict_blame(incident, &culprit);
    if (!crash_explain_self_test(&crash) && !explain_sender(&crash))
        explain_own_signal(&crash);
    verdict_finish(incident, INCIDENT_CRASH);
}
