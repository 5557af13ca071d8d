#include "probe/libraries.h"

#include "file_records.h"
#include "libraries.skel.h"

#define LISTED_ONE_BY_ONE 32

void libraries_close(struct libraries_bpf *libraries)
{
    libraries_bpf__destroy(libraries);
}
DEFINE_POINTER_CLEANUP(struct libraries_bpf *, libraries_close)

int libraries_open(const struct probe_setup *setup, struct libraries_bpf **libraries)
{
    AUTO(libraries_closep) struct libraries_bpf *skeleton = libraries_bpf__open();
    if (!skeleton)
        return -errno;
    const int result = SKELETON_LOAD(skeleton, setup) ?: libraries_bpf__attach(skeleton);
    if (result == 0)
        *libraries = TAKE(skeleton);
    return result;
}

int libraries_list(struct libraries_bpf *libraries, const uint32_t *pids, size_t count)
{
    const int wanted = bpf_map__fd(libraries->maps.wanted);
    count = MIN(count, LISTINGS_PER_PASS);
    for (size_t i = 0; i < count; i++)
        bpf_map_update_elem(wanted, &pids[i], &(uint8_t){1}, BPF_ANY);

    AUTO_TEXT struct text nothing = {0};
    int result = count <= LISTED_ONE_BY_ONE ? 0 : -EOPNOTSUPP;
    for (size_t i = 0; i < count && result == 0; i++)
        result = probe_iterate_process(bpf_program__fd(libraries->progs.list_libraries), pids[i],
                                       &nothing);
    if (result == -EOPNOTSUPP)
        result = probe_iterate(bpf_link__fd(libraries->links.list_libraries), &nothing);
    for (uint32_t skipped; bpf_map_get_next_key(wanted, NULL, &skipped) == 0;)
        if (bpf_map_delete_elem(wanted, &skipped) < 0)
            break;
    return result;
}
