#include "service/examinations.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/log.h"
#include "diagnose/diagnose.h"
#include "service/open_hangs.h"
#include "watch/suspects.h"

#define MAX_UNDER_WAY 256
#define MAX_ROUNDS 4
#define MAX_RETRIES 5
/* Workers may use this much time at once, and then this share of the time that passes. */
#define BUDGET_BURST (60 * (int64_t)SECOND)
#define BUDGET_PERCENT 2

struct member {
    struct examination *examination;
    struct process_sample sample;
    struct process report;
    bool has_report;
};

struct examination {
    struct examinations *owner;
    VEC(struct member) members;
    size_t pending; /* workers; with none, it waits for the next scan */
    uint32_t round;
    bool needs_retry;        /* a worker failed, so finding nothing proves nothing */
    struct incident finding; /* of the round before */
};

struct examinations {
    struct service *service;
    VEC(struct examination *) under_way;
    int64_t budget;
    uint64_t refilled_at, next_warning_at;
    uint32_t next_pid; /* where the search for suspects goes on, so that each gets its turn */
};

static struct watched_process *find_watched(const struct member *member)
{
    return table_find_same(&member->examination->owner->service->table, &member->sample);
}

static void end_examination(struct examination *examination, bool look_again)
{
    struct examinations *owner = examination->owner;
    VEC_FOREACH(member, &examination->members) {
        struct watched_process *watched = find_watched(member);
        if (watched)
            watched->is_under_examination = false;
        if (watched && look_again)
            suspect_forget_looks(watched);
        process_clear(&member->report);
    }
    for (size_t i = 0; i < owner->under_way.count; i++)
        if (owner->under_way.items[i] == examination)
            VEC_REMOVE(&owner->under_way, i);
    VEC_FREE(&examination->members);
    incident_clear(&examination->finding);
    free(examination);
}

/* The cause, and who waits for what. */
static uint64_t evidence_of(const struct incident *incident)
{
    uint64_t evidence = hash_string(HASH_START, incident->cause);
    VEC_FOREACH(id, &incident->culprits) {
        const struct wait *wait =
            &process_find_thread(incident_find_process(incident, id->pid), id->tid)->wait;
        const uint64_t edge[] = {id->tid, wait->holder_tid, wait->holder_tid ? wait->address : 0};
        evidence += hash_words(edge, ARRAY_SIZE(edge));
    }
    return evidence;
}

static bool diagnose(struct examination *examination, struct incident *incident)
{
    struct service *service = examination->owner->service;
    const uint64_t now = clock_monotonic();
    VEC_FOREACH(member, &examination->members) {
        const struct watched_process *watched = find_watched(member);
        if (!watched || watched->is_paused || watched->has_crashed)
            continue;
        table_report(watched, service->options.hang_after, now, &member->report);
        VEC_PUSH(&incident->processes, TAKE(member->report));
    }
    thread_id_list known = {0};
    open_hangs_list_culprits(service->open_hangs, &known);
    const struct hang_criteria criteria = {service->options.hang_after / MILLISECOND, known.items,
                                           known.count};
    const bool is_hung = diagnose_hang(incident, &criteria);
    VEC_FREE(&known);
    return is_hung;
}

/* Whether the second look failed on a process that is as stuck as it was at the first. */
static bool has_only_first_look(const struct examination *examination)
{
    const struct thread_id *culprit = examination->finding.culprits.items;
    VEC_FOREACH(member, &examination->members) {
        const struct watched_process *watched = find_watched(member);
        if (!culprit || !watched || watched->pid != culprit->pid || member->has_report)
            continue;
        const struct watched_thread *thread = table_find_thread(watched, culprit->tid);
        return thread && motion_is_stalled(thread, LOCK_PATIENCE);
    }
    return false;
}

static void end_round(struct examination *examination)
{
    struct service *service = examination->owner->service;
    AUTO(incident_clear) struct incident incident = {0};
    struct incident *earlier = &examination->finding;
    if (service->is_stopping) {
        end_examination(examination, false);
    } else if (has_only_first_look(examination)) {
        string_list_add(&earlier->remarks, string_copy("the worker for a second look failed, so "
                                                       "this is what the first look showed"));
        open_hangs_report(service->open_hangs, earlier);
        end_examination(examination, false);
    } else if (!diagnose(examination, &incident)) {
        end_examination(examination, examination->needs_retry);
    } else if (earlier->cause && evidence_of(earlier) == evidence_of(&incident)) {
        open_hangs_report(service->open_hangs, &incident);
        end_examination(examination, true); /* it may have a second hang */
    } else if (examination->round == MAX_ROUNDS) {
        end_examination(examination, false);
    } else {
        SWAP(*earlier, incident);
    }
}

static void on_member_read(void *context, const struct worker_result *result)
{
    struct member *member = context;
    struct examination *examination = member->examination;
    /* A worker that waits on a dead file system costs no CPU. */
    examination->owner->budget -= (int64_t)MIN(result->cost, SECOND);
    struct watched_process *watched = find_watched(member);
    if (watched && result->failure && result->error != -ESRCH &&
        !examination->owner->service->is_stopping) {
        if (watched->failed_looks++ == 0)
            log_warning("the worker that looks at pid %u %s", watched->pid, result->failure);
        examination->needs_retry |= watched->failed_looks <= MAX_RETRIES;
    } else if (watched) {
        watched->failed_looks = 0;
    }
    process_clear(&member->report);
    member->has_report = worker_result_to_process(result, &member->report);
    if (--examination->pending == 0)
        end_round(examination);
}

static void begin_round(struct examination *examination, enum worker_task task)
{
    struct service *service = examination->owner->service;
    const int describer = waits_describer_fd(service->probes->waits);
    examination->round++;
    VEC_FOREACH(member, &examination->members) {
        const struct watched_process *watched = find_watched(member);
        struct worker_request request = {.task = task,
                                         .pid = member->sample.header.pid,
                                         .uid = member->sample.uid,
                                         .fds = &describer,
                                         .fd_count = 1,
                                         .done = on_member_read,
                                         .context = member};
        if (watched)
            load_history_write_running(&watched->loads, &request.input);
        examination->pending++;
        workers_submit(service->workers, &request);
    }
}

static void begin_examination(struct examinations *owner, struct watched_process *process,
                              enum worker_task task)
{
    struct examination *examination = NEW(struct examination);
    examination->owner = owner;
    VEC_PUSH(&examination->members, (struct member){examination, process->sample});
    process->is_under_examination = true;
    VEC_PUSH(&owner->under_way, examination);
    begin_round(examination, task);
}

static void consider(struct examinations *owner, struct watched_process *process, uint64_t now)
{
    const uint64_t hang_after = owner->service->options.hang_after;
    if (process->is_under_examination || process->has_crashed)
        return;
    /* A glance can prove a deadlock, so it may overdraw the budget. */
    if (owner->budget > 0 && suspect_needs_examination(process, hang_after, now)) {
        suspect_note_examination(process, hang_after, now);
        suspect_note_glance(process, now);
        begin_examination(owner, process, TASK_DUMP);
    } else if (owner->budget > -BUDGET_BURST && suspect_needs_glance(process, now)) {
        suspect_note_glance(process, now);
        begin_examination(owner, process, TASK_GLANCE);
    }
}

void examinations_tick(struct examinations *owner, uint64_t now)
{
    const int64_t earned = (int64_t)(now - owner->refilled_at) * BUDGET_PERCENT / 100;
    owner->budget = MIN(MAX(owner->budget, -2 * BUDGET_BURST) + earned, BUDGET_BURST);
    owner->refilled_at = now;
    if (owner->budget <= 0 && now >= owner->next_warning_at) {
        log_warning("suspects have used up the time for examinations: hangs are found late");
        owner->next_warning_at = now + HOUR;
    }

    VEC_FOREACH(examination, &owner->under_way)
        if (!(*examination)->pending)
            begin_round(*examination, TASK_DUMP);

    const struct table *table = &owner->service->table;
    size_t first = 0;
    while (first < table->processes.count && table->processes.items[first]->pid < owner->next_pid)
        first++;
    for (size_t i = 0; i < table->processes.count && owner->under_way.count < MAX_UNDER_WAY; i++) {
        struct watched_process *process =
            table->processes.items[(first + i) % table->processes.count];
        const size_t before = owner->under_way.count;
        consider(owner, process, now);
        if (owner->under_way.count > before)
            owner->next_pid = process->pid + 1;
    }
}

struct examinations *examinations_new(struct service *service)
{
    struct examinations *examinations = NEW(struct examinations);
    *examinations = (struct examinations){
        .service = service, .budget = BUDGET_BURST, .refilled_at = clock_monotonic()};
    return examinations;
}

void examinations_free(struct examinations *examinations)
{
    while (examinations->under_way.count)
        end_examination(examinations->under_way.items[0], false);
    VEC_FREE(&examinations->under_way);
    free(examinations);
}
