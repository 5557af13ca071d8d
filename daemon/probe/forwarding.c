#include "probe/forwarding.h"

#include "forwarding.skel.h"

void forwarding_close(struct forwarding_bpf *forwarding)
{
    forwarding_bpf__destroy(forwarding);
}

struct forwarding_bpf *forwarding_open(void)
{
    struct probe_setup setup;
    struct forwarding_bpf *skeleton = forwarding_bpf__open();
    if (!skeleton)
        return NULL;
    skeleton->bss->own_pid = getpid();
    if (probe_setup_init(&setup, 0) < 0 || SKELETON_LOAD(skeleton, &setup) < 0 ||
        forwarding_bpf__attach(skeleton) < 0)
        forwarding_close(TAKE(skeleton));
    return skeleton;
}

void forwarding_set_command(struct forwarding_bpf *forwarding, uint32_t pid)
{
    if (forwarding)
        forwarding->bss->command_pid = pid;
}

bool forwarding_is_needed(const struct forwarding_bpf *forwarding, int signal)
{
    return !forwarding || forwarding->bss->to_command_ns[signal] / 1000 + SAME_SENDING <
                              forwarding->bss->to_us_ns[signal] / 1000;
}
