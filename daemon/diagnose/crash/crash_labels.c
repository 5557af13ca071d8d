/* Wording that the rules for crashes and kills share. */
#include "base/alloc.h"
#include "diagnose/crash/crash_rules.h"

char *signal_sender_label(const struct signal_report *signal)
{
    const char *name = string_or(signal->sender_comm, "a process");
    if (!signal->sender_pid)
        return string_format("%s (uid %u, outside mlmon's PID namespace)", name,
                             signal->sender_uid);
    return string_format("%s (pid %u, uid %u)", name, signal->sender_pid, signal->sender_uid);
}
