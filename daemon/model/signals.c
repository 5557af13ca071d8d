#include "model/signals.h"

#include <signal.h>

#include "base/alloc.h"

#define ANY_SIGNAL 0
#define CODE(signal, name)                                                                         \
    {                                                                                              \
        signal, name, #name                                                                        \
    }

static const struct {
    int signal, code;
    const char *name;
} codes[] = {
    CODE(ANY_SIGNAL, SI_USER),   CODE(ANY_SIGNAL, SI_KERNEL), CODE(ANY_SIGNAL, SI_QUEUE),
    CODE(ANY_SIGNAL, SI_TIMER),  CODE(ANY_SIGNAL, SI_TKILL),  CODE(SIGSEGV, SEGV_MAPERR),
    CODE(SIGSEGV, SEGV_ACCERR),  CODE(SIGSEGV, SEGV_PKUERR),  CODE(SIGBUS, BUS_ADRALN),
    CODE(SIGBUS, BUS_ADRERR),    CODE(SIGBUS, BUS_OBJERR),    CODE(SIGBUS, BUS_MCEERR_AR),
    CODE(SIGBUS, BUS_MCEERR_AO), CODE(SIGILL, ILL_ILLOPC),    CODE(SIGILL, ILL_ILLOPN),
    CODE(SIGILL, ILL_PRVOPC),    CODE(SIGFPE, FPE_INTDIV),    CODE(SIGFPE, FPE_INTOVF),
    CODE(SIGFPE, FPE_FLTDIV),    CODE(SIGFPE, FPE_FLTOVF),    CODE(SIGFPE, FPE_FLTUND),
    CODE(SIGFPE, FPE_FLTRES),    CODE(SIGFPE, FPE_FLTINV),    CODE(SIGTRAP, TRAP_BRKPT),
    CODE(SIGTRAP, TRAP_TRACE),   {SIGSYS, 1, "SYS_SECCOMP"},
};

char *signal_name(int number)
{
    static const char *const names[] = {
        NULL,   "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
        "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
        "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
    const char *name = (size_t)number < ARRAY_SIZE(names) ? names[number] : NULL;
    return name ? string_format("SIG%s", name) : string_format("signal %d", number);
}

bool signal_is_kill(uint32_t number)
{
    return number == SIGKILL || number == SIGTERM;
}

static char *code_name(const struct signal_facts *facts)
{
    ARRAY_FOREACH(known, codes)
        if (known->code == facts->code &&
            (known->signal == ANY_SIGNAL || known->signal == facts->number))
            return string_copy(known->name);
    return string_format("%d", facts->code);
}

void oom_describe(const struct oom_record *record, struct oom_report *report)
{
    *report = (struct oom_report){
        .is_victim = true,
        .cgroup = record->cgroup[0] ? string_copy_n(record->cgroup, CGROUP_NAME_SIZE) : NULL,
        .limit_bytes = record->limit_bytes,
        .anonymous_bytes = record->anonymous_bytes,
        .file_bytes = record->file_bytes,
        .shared_bytes = record->shared_bytes,
    };
}

void signal_describe(const struct signal_facts *facts, uint32_t tid, struct signal_report *report)
{
    const int number = facts->number;
    const bool can_be_fault = number == SIGSEGV || number == SIGBUS || number == SIGILL ||
                              number == SIGFPE || number == SIGTRAP || number == SIGSYS;
    *report = (struct signal_report){
        .name = signal_name(number),
        .number = number,
        .code = code_name(facts),
        .is_fault = can_be_fault && facts->code > 0,
        .address = facts->address,
        .tid = tid,
        .sender_pid = facts->sender_pid,
        .sender_uid = facts->sender_uid,
        .sender_comm = facts->sender_comm[0] ? string_copy_n(facts->sender_comm, COMM_SIZE) : NULL,
    };
}
