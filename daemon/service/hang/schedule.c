#include "service/hang/schedule.h"

#include "base/hash.h"
#include "model/worker_protocol.h"
#include "service/hang/scanned.h"

#define LONGEST_GLANCE_REST (60 * SECOND)
/* In multiples of hang-after. */
#define LONGEST_REST 16
#define LONGEST_REST_OF_A_STALL 4

/* Digests of the threads that have stalled. */
struct stalls {
    uint64_t all, blocked, locks;
    uint64_t background; /* all but the main thread */
    uint64_t in_disk;    /* state D */
    bool wants_lock, is_total;
};

static struct stalls find_stalls(const struct watched_process *process, uint64_t patience)
{
    struct stalls stalls = {.is_total = true};
    VEC_FOREACH(thread, &process->threads) {
        if (!motion_is_stalled(thread, patience)) {
            stalls.is_total &= thread->state == THREAD_EXITING;
            continue;
        }
        const struct thread_motion motion = motion_of(thread, patience);
        /* A timed wait means more once it has run out and begun again. */
        const uint64_t words[] = {thread->tid, thread->place, motion.since, motion.motion};
        const uint64_t digest = hash_words(words, ARRAY_SIZE(words));
        stalls.all += digest;
        stalls.background += thread->tid == process->sample.live_tid ? 0 : digest;
        stalls.blocked += motion.motion == MOTION_BLOCKED ? digest : 0;
        stalls.in_disk += thread->state == THREAD_DISK ? digest : 0;
        stalls.locks += thread->lock_wait >= LOCK_WAIT_READ ? digest : 0;
        stalls.wants_lock |= thread->lock_wait >= LOCK_WAIT_LOCK;
    }
    return stalls;
}

static bool has_wait(const struct watched_process *process, enum lock_wait first,
                     enum lock_wait last)
{
    VEC_FOREACH(thread, &process->threads)
        if (thread->lock_wait >= first && thread->lock_wait <= last)
            return true;
    return false;
}

bool process_has_young_lock_wait(const struct watched_process *process)
{
    VEC_FOREACH(thread, &process->threads)
        if (thread->lock_wait >= LOCK_WAIT_JOIN && !motion_is_stalled(thread, LOCK_PATIENCE))
            return !process->is_paused;
    return false;
}

/* Readers idle everywhere. One counts if it and its parent have both come to a standstill. */
static bool may_read_in_a_circle(const struct table *table, const struct watched_process *process)
{
    const struct watched_process *parent = table_find(table, process->sample.parent_pid);
    return parent && has_wait(process, LOCK_WAIT_READ, LOCK_WAIT_READ) &&
           has_wait(parent, LOCK_WAIT_CHILD, LOCK_WAIT_READ) &&
           find_stalls(process, LOCK_PATIENCE).is_total &&
           find_stalls(parent, LOCK_PATIENCE).is_total;
}

static bool needs_glance(const struct schedule *schedule, const struct table *table,
                         const struct watched_process *process, uint64_t now)
{
    if (process->is_paused || !(has_wait(process, LOCK_WAIT_JOIN, LOCK_WAIT_PEER) ||
                                may_read_in_a_circle(table, process)))
        return false;
    const struct stalls stalls = find_stalls(process, LOCK_PATIENCE);
    if (stalls.locks && stalls.locks != process->looks.glanced_locks)
        return now >= schedule->glanced_at + LOCK_PATIENCE;
    /* The lock's holder may have stalled since, in a wait that does not look like a lock's. */
    return stalls.wants_lock && stalls.all != process->looks.glanced_waits &&
           now >= schedule->glanced_at + schedule->glance_rest;
}

/* What holds up our own calls is reported for the process that causes it. Workers go by name, since
 * one that is stuck on a dead file system outlives its parent. */
static bool is_passed_over(const struct watched_process *process)
{
    return process->has_crashed || process->is_ignored || process->pid == (uint32_t)getpid() ||
           memcmp(process->sample.comm, WORKER_NAME, sizeof(WORKER_NAME)) == 0;
}

static bool is_still(const struct watched_thread *thread, uint64_t hang_after)
{
    return thread && thread->state != THREAD_EXITING &&
           thread->progressed_at + hang_after <= thread->sampled_at;
}

static bool has_thread_in_disk(const struct watched_process *process)
{
    VEC_FOREACH(thread, &process->threads)
        if (thread->state == THREAD_DISK)
            return true;
    return false;
}

/* Returns when the foreground's stall began. */
static uint64_t add_stalls(struct plan *plan, const struct table *table,
                           const process_list *members, uint64_t hang_after)
{
    uint64_t since = UINT64_MAX;
    VEC_FOREACH(member, members) {
        const struct watched_process *process = *member;
        const bool is_foreground = process_is_foreground(table, process, members->items[0]) ||
                                   (process->job_key && process_has_own_gpu(table, process));
        if (!(is_foreground || has_thread_in_disk(process)) || is_passed_over(process))
            continue;
        const struct stalls stalls = find_stalls(process, hang_after);
        const struct watched_thread *main =
            table_find_thread(process, process->looks.program_tid) ?: table_main_thread(process);
        const bool has_stalled = is_foreground && is_still(main, hang_after);
        if (has_stalled) {
            plan->stall += hash_number(hash_number(HASH_START, main->tid), main->progressed_at) | 1;
            plan->place += hash_number(hash_number(HASH_START, main->tid), main->place);
            since = MIN(since, main->progressed_at);
        }
        plan->stall += stalls.in_disk;
        plan->place += stalls.in_disk;
        if (has_stalled ||
            (!process->is_paused && (stalls.in_disk || (is_foreground && stalls.background)))) {
            plan->waits += stalls.background;
            VEC_PUSH(&plan->pids, (struct id){process->pid});
        }
    }
    return since;
}

bool process_may_serve(const struct watched_process *process)
{
    const struct look_results *looks = &process->looks;
    return looks->clients.listeners && looks->clients.listeners != looks->native_listeners;
}

/* Health checks keep a stuck server moving, so it is its other clients that show the stall. A
 * server also says whether the rest of its job has any reason to work. */
static void add_servers(struct plan *plan, const process_list *members, uint64_t hang_after)
{
    VEC_FOREACH(member, members) {
        const struct watched_process *process = *member;
        const struct watched_thread *main = table_main_thread(process);
        if (!process_may_serve(process) || is_passed_over(process) || process->is_paused)
            continue;
        const bool is_quiet = main && main->busy_at + hang_after / 2 <= main->sampled_at;
        plan->clients += is_quiet ? process->looks.clients.silent : 0;
        if (process->looks.is_server || (is_quiet && process->looks.clients.silent))
            id_list_add(&plan->pids, process->pid);
    }
}

/* Threads that tick are left out: they are seen here and there by chance. */
static uint64_t digest_of_chain(const struct schedule *schedule, const struct table *table,
                                uint64_t hang_after)
{
    uint64_t digest = 0;
    VEC_FOREACH(id, &schedule->chain) {
        const struct watched_process *process = table_find(table, id->id);
        if (process)
            digest += hash_number(hash_number(HASH_START, process->pid), process->is_paused) +
                      find_stalls(process, hang_after).blocked;
    }
    return digest;
}

static bool do_movers_move(const struct schedule *schedule, const struct table *table,
                           uint64_t hang_after)
{
    VEC_FOREACH(id, &schedule->movers) {
        const struct watched_thread *thread = table_thread_of(table, *id);
        /* One that counted for its work must not get by on a heartbeat. */
        if (!thread || is_still(thread, hang_after) ||
            (thread->busy_at + hang_after > schedule->looked_at &&
             thread->busy_at + hang_after <= thread->sampled_at))
            return false;
    }
    return schedule->movers.count > 0;
}

/* An idle job keeps stalling in the same few places. There, a stall must last for longer before it
 * gets a look. */
static bool is_new_stall_due(const struct schedule *schedule, const struct plan *plan,
                             uint64_t lasted, uint64_t hang_after, uint64_t now)
{
    ARRAY_FOREACH(place, schedule->places)
        if (*place == plan->place && schedule->rest)
            return lasted >= LONGEST_REST_OF_A_STALL * hang_after;
    return now >= schedule->looked_at + MIN(schedule->rest, hang_after);
}

struct plan schedule_plan(const struct schedule *schedule, const struct table *table,
                          const process_list *members, uint64_t hang_after, bool has_alarm,
                          uint64_t now)
{
    struct plan plan = {LOOK_EXAMINATION};
    const uint64_t since = add_stalls(&plan, table, members, hang_after);
    add_servers(&plan, members, hang_after);
    const uint64_t rested = now - schedule->looked_at;
    const bool has_rested = rested >= MIN(schedule->rest, LONGEST_REST_OF_A_STALL * hang_after);
    const bool is_due = schedule->due_at && now >= schedule->due_at;
    if (has_alarm)
        plan.stall = plan.clients = 0;
    if (schedule->is_pending)
        VEC_FOREACH(id, &schedule->last.pids)
            id_list_add(&plan.pids, id->id);
    const bool is_same = plan.stall == schedule->last.stall;
    plan.is_urgent = (schedule->is_pending && is_due && !has_alarm) ||
                     (plan.stall && !is_same &&
                      is_new_stall_due(schedule, &plan, now - MIN(now, since), hang_after, now));
    if (plan.is_urgent || (plan.clients && plan.clients != schedule->last.clients && has_rested) ||
        (plan.stall && is_same && has_rested &&
         (schedule->is_pending || !do_movers_move(schedule, table, hang_after)) &&
         (is_due || digest_of_chain(schedule, table, hang_after) != schedule->chain_waits)) ||
        (plan.waits && plan.waits != schedule->last.waits &&
         rested >= MIN(4 * schedule->rest, LONGEST_REST * hang_after)))
        return plan;

    plan.pids.count = 0;
    VEC_FOREACH(process, members)
        if (needs_glance(schedule, table, *process, now) && !is_passed_over(*process))
            VEC_PUSH(&plan.pids, (struct id){(*process)->pid});
    plan.kind = plan.pids.count ? LOOK_GLANCE : LOOK_NONE;
    plan.is_urgent = true;
    return plan;
}

bool schedule_is_recheck_due(const struct schedule *schedule, uint64_t hang_after, uint64_t now)
{
    return now - schedule->looked_at >=
           MAX(hang_after, MIN(schedule->rest, LONGEST_REST_OF_A_STALL * hang_after));
}

void schedule_begin(struct schedule *schedule, const struct table *table, const struct plan *plan,
                    uint64_t now)
{
    bool has_new_lock_wait = false;
    VEC_FOREACH(id, &plan->pids) {
        struct watched_process *process = table_find(table, id->id);
        if (!process)
            continue;
        const struct stalls stalls = find_stalls(process, LOCK_PATIENCE);
        has_new_lock_wait |= stalls.locks != process->looks.glanced_locks;
        process->looks.glanced_locks = stalls.locks;
        process->looks.glanced_waits = stalls.all;
    }
    schedule->glanced_at = now;
    schedule->glance_rest =
        has_new_lock_wait ? LOCK_PATIENCE : MIN(2 * schedule->glance_rest, LONGEST_GLANCE_REST);
    if (plan->kind == LOOK_GLANCE)
        return;
    VEC_FREE(&schedule->last.pids);
    schedule->last = *plan;
    schedule->last.pids = (id_list){0};
    VEC_FOREACH(id, &plan->pids)
        VEC_PUSH(&schedule->last.pids, *id);
}

void schedule_after_look(struct schedule *schedule, const struct table *table,
                         const struct observation *seen, const struct hang_verdict *verdict,
                         uint64_t now)
{
    const uint64_t hang_after = seen->hang_after_ms * MILLISECOND,
                   longest = LONGEST_REST * hang_after;
    schedule->chain.count = schedule->movers.count = 0;
    VEC_FOREACH(process, &seen->processes)
        VEC_PUSH(&schedule->chain, (struct id){process->pid});
    VEC_FOREACH(id, &verdict->movers)
        VEC_PUSH(&schedule->movers, *id);
    schedule->chain_waits = digest_of_chain(schedule, table, hang_after);
    schedule->is_pending = verdict->due_in_ms > 0;
    /* A spinner can move on with no change that a scan would see. */
    const bool has_reported = verdict->incident.cause || verdict->has_standing_note;
    const uint64_t next = verdict->movers.count     ? hang_after
                          : !has_reported           ? UINT64_MAX
                          : verdict->spinners.count ? STALL_AFTER_IN_HANG_AFTERS * hang_after
                                                    : longest;
    const uint64_t due_in =
        schedule->is_pending ? MIN(verdict->due_in_ms * MILLISECOND, next) : next;
    schedule->due_at = due_in == UINT64_MAX ? 0 : now + due_in;
    /* Only looks can follow a job that spins, so its healthy ones must not put off the next. */
    if (!schedule->rest || now >= schedule->looked_at + 2 * longest || verdict->spinners.count)
        schedule->rest = hang_after / 4;
    else
        schedule->rest = MIN(2 * schedule->rest, longest);
    if (!verdict->spinners.count)
        schedule->places[schedule->look_count++ % PLACES_REMEMBERED] = schedule->last.place;
    schedule->looked_at = now;
}

void schedule_forget(struct schedule *schedule)
{
    schedule->last.stall = schedule->last.waits = schedule->last.clients = schedule->rest = 0;
}

void schedule_clear(struct schedule *schedule)
{
    VEC_FREE(&schedule->last.pids);
    VEC_FREE(&schedule->chain);
    VEC_FREE(&schedule->movers);
}
