#include "probe/futexes.h"

#include "base/alloc.h"
#include "death_records.h"
#include "futexes.skel.h"

#define MAX_COPIES_SIZE (48 * MIB) /* with the totals, less than a worker reads */

struct futexes {
    struct futexes_bpf *skeleton;
    struct ring_buffer *ring;
    struct text copies;
};

/* A copy that is dropped here lacks its last record, and so counts as a missing stack. */
static int keep_record(void *context, void *record, size_t size)
{
    struct text *copies = context;
    if (copies->length < MAX_COPIES_SIZE)
        text_append(copies, record, size);
    return 0;
}

void futexes_close(struct futexes *futexes)
{
    ring_buffer__free(futexes->ring);
    futexes_bpf__destroy(futexes->skeleton);
    text_clear(&futexes->copies);
    free(futexes);
}

int futexes_open(const struct probe_setup *setup, uint32_t pid, uint64_t python_base,
                 const struct python_walk *walk, struct futexes **futexes)
{
    AUTO(futexes_closep) struct futexes *opened = NEW(struct futexes);
    struct futexes_bpf *skeleton = opened->skeleton = futexes_bpf__open();
    if (!skeleton)
        return -errno;
    skeleton->rodata->scope = setup->scope;
    skeleton->rodata->wanted_pid = pid;
    skeleton->rodata->python_base = python_base;
    skeleton->rodata->python_walk = *walk;
    const int result = futexes_bpf__load(skeleton);
    if (result < 0)
        return result;
    opened->ring =
        ring_buffer__new(bpf_map__fd(skeleton->maps.events), keep_record, &opened->copies, NULL);
    if (!opened->ring)
        return -errno;
    *futexes = TAKE(opened);
    return 0;
}

static int run_iterator(const struct bpf_link *link)
{
    AUTO_TEXT struct text nothing = {0};
    return probe_iterate(bpf_link__fd(link), &nothing);
}

int futexes_start(struct futexes *futexes)
{
    struct futexes_bpf *skeleton = futexes->skeleton;
    const int result = futexes_bpf__attach(skeleton) ?: run_iterator(skeleton->links.open_window);
    return result ?: skeleton->bss->traced_tgid ? 0 : -ESRCH;
}

int futexes_fd(const struct futexes *futexes)
{
    return ring_buffer__epoll_fd(futexes->ring);
}

void futexes_drain(struct futexes *futexes)
{
    ring_buffer__consume(futexes->ring);
}

int futexes_stop(struct futexes *futexes, struct futex_window *window, struct text *records)
{
    struct futexes_bpf *skeleton = futexes->skeleton;
    const int result = run_iterator(skeleton->links.close_window);
    futexes_bpf__detach(skeleton);
    futexes_drain(futexes);
    *window = skeleton->bss->window;
    if (futexes->copies.length)
        text_append(records, futexes->copies.data, futexes->copies.length);

    const int map = bpf_map__fd(skeleton->maps.futexes);
    struct futex_record record = {{RECORD_FUTEX, sizeof(record), window->process.header.pid}};
    for (const uint64_t *previous = NULL; bpf_map_get_next_key(map, previous, &record.address) == 0;
         previous = &record.address)
        if (bpf_map_lookup_elem(map, &record.address, &record.totals) == 0 && record.totals.waits)
            text_append(records, &record, sizeof(record));
    return result;
}
