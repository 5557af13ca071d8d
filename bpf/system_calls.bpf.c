/* The few system calls that tell why a job failed: its writes to stderr, its exit, and the loader's
 * work on a dlopen. Nothing is put into any process.
 *
 * Each call has two entries, and the daemon loads one set. With fentry no other call pays anything.
 * A kernel that refuses that gets one program, which runs at every call. */
#include "exit_saver.h"
#include "load_watcher.h"
#include "stderr_keeper.h"

/* The daemon sets these, as it is configured. */
bool keeps_stderr, watches_loads;

/* Inlined, so that each entry keeps only its own case. */
static __always_inline int on_call(int64_t number, const struct pt_regs *registers)
{
    const bool is_write = number == SYS_WRITE || number == SYS_WRITEV;
    bool is_open = number == SYS_OPENAT;
#ifdef SYS_OPEN
    is_open |= number == SYS_OPEN;
#endif
    if (is_write ? !keeps_stderr || !leads_to_stderr((int)first_argument(registers))
        : is_open || number == SYS_MUNMAP ? !watches_loads
                                          : number != SYS_CLOSE && number != SYS_EXIT_GROUP)
        return 0;
    const uint64_t saved = plain((uint64_t)registers), first = first_argument(registers);
    if (!is_64_bit(saved))
        return 0;

    uint8_t abort_code = 0;
    if (is_write) {
        const uint32_t pid = open_tail();
        const uint64_t data = later_argument(saved, 1);
        if (pid && number == SYS_WRITE) {
            keep_write(pid, data, later_argument(saved, 2));
            abort_code = announced_abort_code(data);
        } else if (pid) {
            keep_vectors(pid, data, later_argument(saved, 2));
        }
    } else if (number == SYS_OPENAT) {
        watch_open(saved, later_argument(saved, 1), later_argument(saved, 2));
    } else if (is_open) {
        watch_open(saved, first, later_argument(saved, 1));
    } else if (number == SYS_CLOSE) {
        watch_close(saved, first, watches_loads);
    } else if (number == SYS_MUNMAP) {
        watch_unmap(saved);
    }
    if (abort_code || number == SYS_EXIT_GROUP)
        save_exit(abort_code ?: first, abort_code);
    return 0;
}

#define DEFINE_ENTRY(name, number)                                                                 \
    SEC("fentry/" SYSTEM_CALL_PREFIX #name)                                                        \
    int on_##name(const uint64_t *arguments)                                                       \
    {                                                                                              \
        return on_call(number, (const void *)arguments[0]);                                        \
    }

DEFINE_ENTRY(write, SYS_WRITE)
DEFINE_ENTRY(writev, SYS_WRITEV)
DEFINE_ENTRY(openat, SYS_OPENAT)
DEFINE_ENTRY(close, SYS_CLOSE)
DEFINE_ENTRY(munmap, SYS_MUNMAP)
DEFINE_ENTRY(exit_group, SYS_EXIT_GROUP)
#ifdef SYS_OPEN
DEFINE_ENTRY(open, SYS_OPEN)
#endif

SEC("tp_btf/sys_enter")
int on_every_call(const uint64_t *arguments)
{
    return on_call((int64_t)arguments[1], (const void *)arguments[0]);
}

SEC("tp_btf/sched_process_exit")
int forget_stderr(const uint64_t *arguments)
{
    const struct task_struct *task = (const void *)arguments[0];
    const uint32_t pid = task->signal->live.counter ? 0 : visible_pid(task);
    if (pid && bpf_map_lookup_elem(&stderr_tails, &pid))
        bpf_map_delete_elem(&stderr_tails, &pid);
    return 0;
}
