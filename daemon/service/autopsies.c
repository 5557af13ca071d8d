#include "service/autopsies.h"

#include "base/alloc.h"
#include "service/keeper.h"

#define MAX_WAITING_PER_USER 32
#define MAX_BYTES_PER_USER (64 * MIB)
/* Past this, there is room only for a user who has nothing waiting. */
#define MAX_BYTES (128 * MIB)

struct autopsy {
    struct autopsies *owner;
    struct death *death;
    size_t size;
    bool is_read;
};

struct autopsies {
    struct service *service;
    VEC(struct autopsy *) waiting; /* oldest first */
};

/* Siblings are reported in the order in which they died, since the first is the cause. */
static bool waits_for_sibling(const struct autopsies *autopsies, size_t index)
{
    struct autopsy *const *waiting = autopsies->waiting.items;
    const struct process_sample *process = &waiting[index]->death->head.process.sample;
    for (size_t i = 0; i < index; i++) {
        const struct process_sample *earlier = &waiting[i]->death->head.process.sample;
        if (earlier->parent_pid == process->parent_pid && earlier->uid == process->uid)
            return true;
    }
    return false;
}

static void on_read(void *context, const struct worker_result *result)
{
    struct autopsy *autopsy = context;
    struct autopsies *autopsies = autopsy->owner;
    worker_result_to_process(result, &autopsy->death->report);
    autopsy->is_read = true;
    for (size_t i = 0; i < autopsies->waiting.count;) {
        autopsy = autopsies->waiting.items[i];
        if (!autopsy->is_read || waits_for_sibling(autopsies, i)) {
            i++;
            continue;
        }
        VEC_REMOVE(&autopsies->waiting, i);
        death_publish(autopsies->service, autopsy->death);
        free(autopsy);
    }
}

static size_t find_held_files(const struct keeper *keeper, const struct death *death,
                              int fds[MAX_WORKER_FDS])
{
    size_t count = keeper_root(keeper, &death->head.process.root, fds);
    struct cursor cursor = cursor_over(death->records.data, death->records.length);
    for (struct record record; count < MAX_WORKER_FDS && record_next(&cursor, &record);) {
        if (record.header.type != RECORD_DEATH_MAPPING)
            continue;
        const struct mapping_record mapping = RECORD_AS(mapping_record, &record);
        fds[count] =
            mapping.flags & MAPPING_DELETED ? keeper_deleted_file(keeper, &mapping.file) : -1;
        count += fds[count] >= 0;
    }
    return count;
}

static bool has_user_room(const struct autopsies *autopsies, uint32_t uid)
{
    size_t count = 0, bytes = 0, all_bytes = 0;
    VEC_FOREACH(autopsy, &autopsies->waiting) {
        const bool is_users = death_uid((*autopsy)->death) == uid;
        count += is_users;
        bytes += is_users ? (*autopsy)->size : 0;
        all_bytes += (*autopsy)->size;
    }
    return !count ||
           (count < MAX_WAITING_PER_USER && bytes < MAX_BYTES_PER_USER && all_bytes < MAX_BYTES);
}

void autopsies_add(struct autopsies *autopsies, struct death *death)
{
    struct service *service = autopsies->service;
    if (!has_user_room(autopsies, death_uid(death))) {
        death_publish_unread(service, death, "had too many crashes waiting");
        return;
    }
    int fds[MAX_WORKER_FDS];
    const size_t fd_count = find_held_files(service->keeper, death, fds);
    struct autopsy *autopsy = NEW(struct autopsy);
    *autopsy = (struct autopsy){autopsies, death, death->records.length};
    VEC_PUSH(&autopsies->waiting, autopsy);
    workers_submit(service->workers, &(struct worker_request){
                                         .task = TASK_DEATH,
                                         .pid = death->head.process.sample.header.pid,
                                         .uid = death_uid(death),
                                         .input = TAKE(death->records),
                                         .fds = fds,
                                         .fd_count = fd_count,
                                         .is_urgent = true,
                                         .done = on_read,
                                         .context = autopsy,
                                     });
}

bool autopsies_are_busy(const struct autopsies *autopsies)
{
    return autopsies->waiting.count > 0;
}

struct autopsies *autopsies_new(struct service *service)
{
    struct autopsies *autopsies = NEW(struct autopsies);
    autopsies->service = service;
    return autopsies;
}

void autopsies_free(struct autopsies *autopsies)
{
    VEC_FREE(&autopsies->waiting);
    free(autopsies);
}
