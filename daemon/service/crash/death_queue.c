#include "service/crash/death_queue.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "diagnose/diagnose.h"
#include "service/crash/peers.h"
#include "service/files/pinned_files.h"
#include "sys/timer.h"

#define MAX_WAITING_PER_USER 32
/* All tasks of an array can fail at once, and an exit is known only by being read. */
#define MAX_EXITS_WAITING_PER_USER 256
#define MAX_BYTES_PER_USER (64 * MIB)
/* Past this, there is room only for a user who has nothing waiting. */
#define MAX_BYTES (128 * MIB)
/* A launcher ends the other ranks within this time of the first exit. */
#define TIME_FOR_CAUSE (500 * MILLISECOND)

struct queued_death {
    struct death_queue *owner;
    struct death *death;
    size_t size;
    size_t unread; /* itself, and its peers */
};

struct death_queue {
    const struct parts *parts;
    sd_event_source *timer;
    VEC(struct queued_death *) waiting; /* oldest first */
};

static bool are_related(const struct queued_death *earlier, const struct queued_death *later)
{
    const struct process_sample *first = &earlier->death->head.process.sample;
    const struct process_sample *second = &later->death->head.process.sample;
    return first->uid == second->uid &&
           (first->parent_pid == second->parent_pid || first->parent_pid == second->header.pid);
}

/* A rank that fails can lose the race to its exit: against a peer that finds the connection closed,
 * or against the launcher that its MPI_Abort has told to kill all. */
static bool may_have_later_cause(const struct death *death)
{
    const struct process *report = &death->report;
    if (report->identity.world_size < 2 || diagnose_aborts_mpi(report))
        return false;
    return diagnose_blames_peer(report) ||
           (death_is_kill(death) && !death_is_oom_kill(death) && !report->uncaught_exception &&
            string_matches(report->identity.rank_variable, "PMI*|OMPI*|SLURM*"));
}

static bool is_cause_of(const struct death *later, const struct death *death)
{
    return diagnose_aborts_mpi(&later->report) ||
           (diagnose_blames_peer(&death->report) && !diagnose_blames_peer(&later->report) &&
            later->head.process.sample.parent_pid == death->head.process.sample.parent_pid &&
            (death_is_exit(later) || later->report.uncaught_exception));
}

/* Siblings and their parent are reported in the order in which they died, since the first is the
 * cause. Returns the index of the death to publish in this one's turn, or SIZE_MAX for none yet. */
static size_t choose_for_turn(struct death_queue *queue, size_t index, bool can_wait)
{
    struct queued_death *const *waiting = queue->waiting.items;
    const struct death *death = waiting[index]->death;
    if (waiting[index]->unread)
        return SIZE_MAX;
    for (size_t i = 0; i < index; i++)
        if (are_related(waiting[i], waiting[index]))
            return SIZE_MAX;
    if (!can_wait || !may_have_later_cause(death))
        return index;
    const uint64_t due = death->head.time_ns / 1000 + TIME_FOR_CAUSE;
    for (size_t i = index + 1; i < queue->waiting.count; i++) {
        if (!are_related(waiting[index], waiting[i]) ||
            waiting[i]->death->head.time_ns / 1000 > due)
            continue;
        if (waiting[i]->unread || is_cause_of(waiting[i]->death, death))
            return waiting[i]->unread ? SIZE_MAX : i;
    }
    if (clock_monotonic() >= due)
        return index;
    timer_advance(queue->timer, due);
    return SIZE_MAX;
}

static void publish_due(struct death_queue *queue, bool can_wait)
{
    for (size_t i = 0; i < queue->waiting.count;) {
        const size_t chosen = choose_for_turn(queue, i, can_wait);
        if (chosen == SIZE_MAX) {
            i++;
            continue;
        }
        AUTO_FREE struct queued_death *queued = queue->waiting.items[chosen];
        VEC_REMOVE(&queue->waiting, chosen);
        death_publish(queue->parts, queued->death);
    }
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *queue)
{
    publish_due(queue, true);
    return 0;
}

static void on_part_read(void *context)
{
    struct queued_death *queued = context;
    queued->unread--;
    publish_due(queued->owner, true);
}

static void on_read(void *context, const struct worker_result *result)
{
    struct queued_death *queued = context;
    worker_result_to_process(result, &queued->death->report);
    on_part_read(queued);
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

static bool has_user_room(const struct death_queue *queue, const struct death *death)
{
    size_t count = 0, bytes = 0, all_bytes = 0;
    VEC_FOREACH(queued, &queue->waiting) {
        const bool is_users = death_uid((*queued)->death) == death_uid(death) &&
                              death_is_crash((*queued)->death) == death_is_crash(death);
        count += is_users;
        bytes += is_users ? (*queued)->size : 0;
        all_bytes += (*queued)->size;
    }
    const size_t limit = death_is_crash(death) ? MAX_WAITING_PER_USER : MAX_EXITS_WAITING_PER_USER;
    return !count || (count < limit && bytes < MAX_BYTES_PER_USER && all_bytes < MAX_BYTES);
}

void death_queue_add(struct death_queue *queue, struct death *death)
{
    const struct parts *parts = queue->parts;
    if (!has_user_room(queue, death)) {
        death_publish_unread(parts, death, "had too many deaths waiting");
        return;
    }
    int fds[MAX_WORKER_FDS];
    const size_t fd_count = find_held_files(parts->pinned_files, death, fds);
    struct queued_death *queued = NEW(struct queued_death);
    *queued = (struct queued_death){queue, death, death->records.length};
    queued->unread = 1 + peers_read(parts, death, on_part_read, queued);
    VEC_PUSH(&queue->waiting, queued);
    workers_submit(parts->workers, &(struct worker_request){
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

struct death_queue *death_queue_new(const struct parts *parts)
{
    struct death_queue *queue = NEW(struct death_queue);
    queue->parts = parts;
    queue->timer = timer_add(parts->loop, on_timer, queue);
    return queue;
}

void death_queue_free(struct death_queue *queue)
{
    publish_due(queue, false);
    sd_event_source_disable_unref(queue->timer);
    VEC_FREE(&queue->waiting);
    free(queue);
}
