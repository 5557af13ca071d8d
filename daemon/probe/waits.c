#include "probe/waits.h"

#include "base/log.h"
#include "waits.skel.h"

void waits_close(struct waits_bpf *waits)
{
    waits_bpf__destroy(waits);
}

static int load(const struct probe_setup *setup, bool with_sampler, struct waits_bpf **waits)
{
    AUTO(waits_closep) struct waits_bpf *skeleton = waits_bpf__open();
    if (skeleton)
        bpf_program__set_autoload(skeleton->progs.sample_threads, with_sampler);
    int result = skeleton ? SKELETON_LOAD(skeleton, setup) : -errno;
    if (result == 0 && with_sampler) {
        skeleton->links.sample_threads = bpf_program__attach(skeleton->progs.sample_threads);
        result = skeleton->links.sample_threads ? 0 : -errno;
    }
    if (result == -EPERM)
        return log_failure(result, "the kernel forbids BPF here: run as root outside any user "
                                   "namespace or seccomp filter, and without lockdown");
    if (result < 0)
        return log_failure(result, "the kernel refused the thread iterator (%m): it needs Linux "
                                   "5.10 or later; MLMON_DEBUG=1 shows the details");
    *waits = TAKE(skeleton);
    return 0;
}

int waits_open(const struct probe_setup *setup, struct waits_bpf **waits)
{
    return load(setup, true, waits);
}

int waits_open_describer(const struct probe_setup *setup, struct waits_bpf **waits)
{
    return load(setup, false, waits);
}

int waits_sample(struct waits_bpf *waits, struct text *records)
{
    return probe_iterate(bpf_link__fd(waits->links.sample_threads), records);
}

int waits_describer_fd(const struct waits_bpf *waits)
{
    return bpf_program__fd(waits->progs.describe_threads);
}

int waits_describe(int describer_fd, uint32_t pid, struct text *records)
{
    const int result = probe_iterate_process(describer_fd, pid, records);
    if (result != -EOPNOTSUPP)
        return result;
    AUTO_CLOSE int link = bpf_link_create(describer_fd, 0, BPF_TRACE_ITER, NULL);
    return link < 0 ? link : probe_iterate(link, records);
}
