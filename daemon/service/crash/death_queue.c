#include "service/crash/death_queue.h"

#include "base/alloc.h"
#include "service/files/pinned_files.h"

#define MAX_WAITING_PER_USER 32
#define MAX_BYTES_PER_USER (64 * MIB)
/* Past this, there is room only for a user who has nothing waiting. */
#define MAX_BYTES (128 * MIB)

struct queued_death {
    struct death_queue *owner;
    struct death *death;
    size_t size;
    bool is_read;
};

struct death_queue {
    const struct crash_needs *needs;
    VEC(struct queued_death *) waiting; /* oldest first */
};

/* Siblings and their parent are reported in the order in which they died, since the first is the
 * cause. */
static bool waits_for_sibling(const struct death_queue *queue, size_t index)
{
    struct queued_death *const *waiting = queue->waiting.items;
    const struct process_sample *process = &waiting[index]->death->head.process.sample;
    for (size_t i = 0; i < index; i++) {
        const struct process_sample *earlier = &waiting[i]->death->head.process.sample;
        if ((earlier->parent_pid == process->parent_pid ||
             earlier->parent_pid == process->header.pid) &&
            earlier->uid == process->uid)
            return true;
    }
    return false;
}

static void on_read(void *context, const struct worker_result *result)
{
    struct queued_death *queued = context;
    struct death_queue *queue = queued->owner;
    worker_result_to_process(result, &queued->death->report);
    queued->is_read = true;
    for (size_t i = 0; i < queue->waiting.count;) {
        queued = queue->waiting.items[i];
        if (!queued->is_read || waits_for_sibling(queue, i)) {
            i++;
            continue;
        }
        VEC_REMOVE(&queue->waiting, i);
        death_publish(queue->needs, queued->death);
        free(queued);
    }
}

static size_t find_held_files(const struct pinned_files *files, const struct death *death,
                              int fds[MAX_WORKER_FDS])
{
    size_t count = pinned_files_root(files, &death->head.process.root, fds);
    struct cursor cursor = cursor_over(death->records.data, death->records.length);
    for (struct record record; count < MAX_WORKER_FDS && record_next(&cursor, &record);) {
        if (record.header.type != RECORD_DEATH_MAPPING)
            continue;
        const struct mapping_record mapping = RECORD_AS(mapping_record, &record);
        fds[count] =
            mapping.flags & MAPPING_DELETED ? pinned_files_deleted_file(files, &mapping.file) : -1;
        count += fds[count] >= 0;
    }
    return count;
}

static bool has_user_room(const struct death_queue *queue, uint32_t uid)
{
    size_t count = 0, bytes = 0, all_bytes = 0;
    VEC_FOREACH(queued, &queue->waiting) {
        const bool is_users = death_uid((*queued)->death) == uid;
        count += is_users;
        bytes += is_users ? (*queued)->size : 0;
        all_bytes += (*queued)->size;
    }
    return !count ||
           (count < MAX_WAITING_PER_USER && bytes < MAX_BYTES_PER_USER && all_bytes < MAX_BYTES);
}

void death_queue_add(struct death_queue *queue, struct death *death)
{
    const struct crash_needs *needs = queue->needs;
    if (!has_user_room(queue, death_uid(death))) {
        death_publish_unread(needs, death, "had too many crashes waiting");
        return;
    }
    int fds[MAX_WORKER_FDS];
    const size_t fd_count = find_held_files(needs->pinned_files, death, fds);
    struct queued_death *queued = NEW(struct queued_death);
    *queued = (struct queued_death){queue, death, death->records.length};
    VEC_PUSH(&queue->waiting, queued);
    workers_submit(needs->workers, &(struct worker_request){
                                       .task = TASK_DEATH,
                                       .pid = death->head.process.sample.header.pid,
                                       .uid = death_uid(death),
                                       .input = TAKE(death->records),
                                       .fds = fds,
                                       .fd_count = fd_count,
                                       .is_urgent = true,
                                       .done = on_read,
                                       .context = queued,
                                   });
}

bool death_queue_is_busy(const struct death_queue *queue)
{
    return queue->waiting.count > 0;
}

struct death_queue *death_queue_new(const struct crash_needs *needs)
{
    struct death_queue *queue = NEW(struct death_queue);
    queue->needs = needs;
    return queue;
}

void death_queue_free(struct death_queue *queue)
{
    VEC_FREE(&queue->waiting);
    free(queue);
}
