/* When signals were sent to mlmon, and when to the command that it started. */
#include "common.h"

#define SIGNAL_COUNT 32

uint32_t own_pid, command_pid;
uint64_t to_us_ns[SIGNAL_COUNT], to_command_ns[SIGNAL_COUNT];

SEC("tp_btf/signal_generate")
int on_signal(const uint64_t *arguments)
{
    const uint32_t number = arguments[0];
    const uint32_t target = visible_pid((const void *)arguments[2]);
    if (number >= SIGNAL_COUNT || !target || visible_pid(current_task()) == own_pid)
        return 0;
    if (target == own_pid)
        to_us_ns[wrap_index(number, SIGNAL_COUNT)] = bpf_ktime_get_ns();
    else if (target == command_pid)
        to_command_ns[wrap_index(number, SIGNAL_COUNT)] = bpf_ktime_get_ns();
    return 0;
}
