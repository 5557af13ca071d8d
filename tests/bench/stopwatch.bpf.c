/* Times what runs between two programs on signal_deliver, where interrupts are off. */
#include "kernel_types.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile uint64_t namespace_device, namespace_inode;
uint64_t longest_ns;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, uint64_t);
} started SEC(".maps");

/* NULL outside the benchmark's PID namespace. */
static __always_inline uint64_t *start_time(void)
{
    const uint32_t zero = 0;
    uint32_t ids[2];
    if (bpf_get_ns_current_pid_tgid(namespace_device, namespace_inode, (void *)ids, sizeof(ids)))
        return NULL;
    return bpf_map_lookup_elem(&started, &zero);
}

SEC("tp_btf/signal_deliver")
int before(const uint64_t *arguments)
{
    uint64_t *start = start_time();
    if (start)
        *start = bpf_ktime_get_ns();
    return 0;
}

SEC("tp_btf/signal_deliver")
int after(const uint64_t *arguments)
{
    const uint64_t now = bpf_ktime_get_ns(), *start = start_time();
    if (start && now - *start > longest_ns)
        longest_ns = now - *start;
    return 0;
}
