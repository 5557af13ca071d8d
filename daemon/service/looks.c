#include "service/looks.h"

#include "base/alloc.h"
#include "model/known_names.h"
#include "probe/caught.h"

#define MAX_NAMES_PER_PROCESS (512 * KIB)
#define MAX_NAMES_KEPT (4 * MIB)

/* A worker's word holds only for the process that it has read, which may have misled it. */
struct kept_names {
    struct process_sample process;
    char *json;
};

struct looks {
    struct service *service;
    VEC(struct kept_names) kept; /* oldest first */
    size_t kept_bytes;
};

struct look {
    struct looks *owner;
    struct process_sample process;
    worker_callback done;
    void *context;
};

static struct kept_names *find_names(const struct looks *looks, const struct process_sample *sample)
{
    VEC_FOREACH(kept, &looks->kept)
        if (process_sample_is_same(&kept->process, sample))
            return kept;
    return NULL;
}

static void drop_names(struct looks *looks, struct kept_names *kept)
{
    looks->kept_bytes -= strlen(kept->json);
    free(kept->json);
    VEC_REMOVE(&looks->kept, kept - looks->kept.items);
}

static void keep_names(struct looks *looks, const struct process_sample *process, const char *json)
{
    struct kept_names *earlier = find_names(looks, process);
    if (earlier)
        drop_names(looks, earlier);
    for (size_t i = looks->kept.count; i-- > 0;)
        if (!table_find_same(&looks->service->table, &looks->kept.items[i].process))
            drop_names(looks, &looks->kept.items[i]);
    if (strlen(json) > MAX_NAMES_PER_PROCESS)
        return;
    VEC_PUSH(&looks->kept, (struct kept_names){*process, string_copy(json)});
    for (looks->kept_bytes += strlen(json); looks->kept_bytes > MAX_NAMES_KEPT;)
        drop_names(looks, looks->kept.items);
}

static void on_looked(void *context, const struct worker_result *result)
{
    AUTO_FREE struct look *look = context;
    struct worker_result without_names = *result;
    const char *names =
        result->report ? memchr(result->report, BEFORE_KNOWN_NAMES, result->length) : NULL;
    if (names) {
        without_names.length = names - result->report;
        AUTO_FREE char *json = string_copy_n(names + 1, result->length - without_names.length - 1);
        keep_names(look->owner, &look->process, json);
    }
    look->done(look->context, &without_names);
}

static void add_history(const struct looks *looks, const struct watched_process *process,
                        struct text *records)
{
    const struct kept_names *names = find_names(looks, &process->sample);
    known_names_write_records(names ? names->json : "{}", records);
    load_history_write_running(&process->loads, records);
    VEC_FOREACH(thread, &process->threads)
        caught_write(looks->service->probes->signals, thread->tid, records);
}

void looks_submit(struct looks *looks, struct workers *pool, const struct watched_process *process,
                  struct worker_request *request)
{
    const int describer = waits_describer_fd(looks->service->probes->waits);
    const struct look look = {looks, process->sample, request->done, request->context};
    struct worker_request complete = TAKE(*request);
    complete.pid = process->pid;
    complete.fds = &describer;
    complete.fd_count = 1;
    complete.done = on_looked;
    complete.context = alloc_copy(&look, sizeof(look));
    if (complete.task == TASK_DUMP)
        add_history(looks, process, &complete.input);
    workers_submit(pool, &complete);
}

struct looks *looks_new(struct service *service)
{
    struct looks *looks = NEW(struct looks);
    looks->service = service;
    return looks;
}

void looks_free(struct looks *looks)
{
    while (looks->kept.count)
        drop_names(looks, looks->kept.items);
    VEC_FREE(&looks->kept);
    free(looks);
}
