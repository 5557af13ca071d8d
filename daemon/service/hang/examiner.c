#include "service/hang/examiner.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/shares.h"
#include "service/hang/scanned.h"

#define MAX_UNDER_WAY_PER_USER 256
/* Past this, only a user who has no examination gets one. */
#define MAX_UNDER_WAY 1024

/* CPU time. A job may use this much at once, and then this share of the time that passes. A new
 * stall or a glance may overdraw that, since either can end in an alarm. */
#define JOB_BURST (10 * SECOND)
#define JOB_PERMILLE 5
#define OVERDRAFT 6
/* The same for all of a user's jobs, with one share for all users. A job that has cost little is
 * not held up by its user's others until the overdraft is gone too. */
#define USER_BURST (60 * SECOND)
#define USERS_PERMILLE 20
#define SMALL_DEBT (2 * SECOND)
/* While no job is known to serve, in multiples of hang-after. */
#define LONGEST_REST_OF_CLIENTS 2

struct examiner {
    const struct parts *parts;
    VEC(struct examination *) all; /* by key */
    VEC(struct asker) askers;      /* until a scan has found their jobs */
    struct shares under_way, debts;
    uint64_t repaid_at, next_warning_at;
    uint64_t clients_due_at;
};

static struct examination *examination_of(struct examiner *examiner, uint64_t key, bool may_add)
{
    const size_t at = VEC_COUNT_BEFORE(&examiner->all, each, (*each)->key < key);
    if (at < examiner->all.count && examiner->all.items[at]->key == key)
        return examiner->all.items[at];
    if (!may_add)
        return NULL;
    struct examination *examination = *VEC_INSERT(&examiner->all, at, NEW(struct examination));
    *examination = (struct examination){
        examiner->parts, key, .progress.tripwires.calls = examiner->parts->blocking_calls};
    return examination;
}

static bool can_afford(struct examiner *examiner, const struct examination *examination,
                       uint32_t uid, bool is_urgent, uint64_t now)
{
    const uint64_t count = shares_of(&examiner->under_way, uid);
    if (count && (count >= MAX_UNDER_WAY_PER_USER || examiner->under_way.total >= MAX_UNDER_WAY))
        return false;
    const uint64_t debt = examination ? examination->debt : 0;
    const bool is_within =
        debt < JOB_BURST * (is_urgent ? OVERDRAFT : 1) &&
        shares_of(&examiner->debts, uid) < USER_BURST * (is_urgent && debt < SMALL_DEBT ? OVERDRAFT
                                                         : is_urgent                    ? 2
                                                                                        : 1);
    if (!is_within && is_urgent && now >= examiner->next_warning_at) {
        log_warning(
            "a job of uid %u has used up its time for examinations: its hangs are found late", uid);
        examiner->next_warning_at = now + HOUR;
    }
    return is_within;
}

/* A question is answered with a look at the job's foreground, stalled or not. */
static void plan_for_askers(const struct examination *examination, const process_list *members,
                            struct plan *plan)
{
    plan->kind = LOOK_EXAMINATION;
    plan->is_urgent = false;
    VEC_FOREACH(process, members)
        if (process_is_foreground(examination->parts->table, *process, members->items[0]))
            id_list_add(&plan->pids, (*process)->pid);
    VEC_FOREACH(asker, &examination->askers)
        id_list_add(&plan->pids, asker->pid);
}

static void plan_recheck(const struct examination *examination, struct plan *plan, uint64_t now)
{
    const struct parts *parts = examination->parts;
    const struct open_hang *hang = open_hangs_find_of_tasks(parts->open_hangs, examination->key);
    if (!hang || !schedule_is_recheck_due(&examination->schedule, parts->config->hang_after, now))
        return;
    plan->kind = LOOK_EXAMINATION;
    plan->is_urgent = false;
    VEC_FOREACH(waiter, &hang->waiters)
        id_list_add(&plan->pids, waiter->pid);
}

/* A process that is in no job is the one member. */
static void consider(struct examiner *examiner, uint64_t key, const process_list *members,
                     uint64_t now)
{
    static const struct schedule never_looked;
    const struct parts *parts = examiner->parts;
    const struct watched_process *first = members->items[0];
    struct examination *examination =
        examination_of(examiner, key, open_hangs_find_of_tasks(parts->open_hangs, key));
    if (examination)
        examination->scan = parts->table->scan;
    if (examination && examination->is_under_way)
        return;
    if (!parts->config->watch_hangs || first->is_ignored) {
        if (examination)
            examination_answer(examination, NULL, "the configuration leaves its hangs out");
        return;
    }
    struct plan plan =
        schedule_plan(examination ? &examination->schedule : &never_looked, parts->table, members,
                      parts->config->hang_after, open_hangs_cover(parts->open_hangs, key), now);
    if (examination)
        plan_recheck(examination, &plan, now);
    if (examination && examination->askers.count)
        plan_for_askers(examination, members, &plan);
    if (plan.kind &&
        can_afford(examiner, examination, first->sample.uid, plan.is_urgent || !examination, now)) {
        examination = examination_of(examiner, key, true);
        examination->first = first->sample;
        examination->scan = parts->table->scan;
        shares_add(&examiner->under_way, first->sample.uid, 1);
        examination_begin(examination, &plan, now);
    } else if (examination) {
        examination_answer(examination, NULL, "its job has used up its time for examinations");
    }
    VEC_FREE(&plan.pids);
}

void examiner_ask(struct examiner *examiner, struct asker asker)
{
    VEC_PUSH(&examiner->askers, asker);
}

static void pass_askers_on(struct examiner *examiner)
{
    VEC_FOREACH(asker, &examiner->askers) {
        const struct watched_process *process = table_find(examiner->parts->table, asker->pid);
        const uint64_t key = process ? process->job_key ?: job_key_from(process) : 0;
        VEC_PUSH(&examination_of(examiner, key, true)->askers, *asker);
    }
    examiner->askers.count = 0;
}

static void settle_debts(struct examiner *examiner, uint64_t now)
{
    struct shares *debts = &examiner->debts;
    const uint64_t passed = now - examiner->repaid_at;
    const uint64_t earned = passed * USERS_PERMILLE / 1000 / MAX(debts->users.count, 1);
    for (size_t i = debts->users.count; i-- > 0;)
        shares_subtract(debts, debts->users.items[i].uid, earned);
    VEC_FOREACH(each, &examiner->all) {
        struct examination *examination = *each;
        examination->debt -= MIN(examination->debt, passed * JOB_PERMILLE / 1000);
        if (examination->unbilled)
            shares_add(debts, examination->first.uid, TAKE(examination->unbilled));
    }
    examiner->repaid_at = now;
}

static void remove_examination(struct examiner *examiner, size_t index)
{
    examination_clear(examiner->all.items[index]);
    free(examiner->all.items[index]);
    VEC_REMOVE(&examiner->all, index);
}

static void on_clients_listed(void *context)
{
    struct examiner *examiner = context;
    const struct parts *parts = examiner->parts;
    const uint64_t hang_after = parts->config->hang_after;
    bool has_server = false;
    if (parts->is_stopping)
        return;
    VEC_FOREACH(each, &parts->table->processes) {
        struct watched_process *process = *each;
        if (process->job_key && process->is_job)
            process->looks.clients =
                channel_map_find_clients(parts->channel_map, process->pid, hang_after);
        has_server |= process_may_serve(process);
    }
    examiner->clients_due_at =
        clock_monotonic() + (has_server ? hang_after / 2 : LONGEST_REST_OF_CLIENTS * hang_after);
}

void examiner_tick(struct examiner *examiner, uint64_t now)
{
    const struct parts *parts = examiner->parts;
    settle_debts(examiner, now);
    shares_clear(&examiner->under_way);
    VEC_FOREACH(each, &examiner->all) {
        examination_tick(*each, now);
        if ((*each)->is_under_way)
            shares_add(&examiner->under_way, (*each)->first.uid, 1);
    }
    pass_askers_on(examiner);
    if (now >= examiner->clients_due_at && parts->jobs->list.count && parts->config->watch_hangs) {
        examiner->clients_due_at = UINT64_MAX;
        channel_map_request(parts->channel_map, on_clients_listed, examiner);
    }
    VEC_FOREACH(job, &parts->jobs->list)
        consider(examiner, (*job)->key, &(*job)->members, now);
    VEC_FOREACH(process, &parts->table->processes)
        if (!(*process)->job_key || !(*process)->sample.code_pages)
            consider(examiner, job_key_from(*process), &(process_list){process, 1}, now);
    for (size_t i = examiner->all.count; i-- > 0;)
        if (examiner->all.items[i]->scan != parts->table->scan &&
            !examiner->all.items[i]->is_under_way) {
            examination_answer(examiner->all.items[i], NULL, "it has ended");
            remove_examination(examiner, i);
        }
}

void examiner_forget_looks(struct examiner *examiner)
{
    VEC_FOREACH(process, &examiner->parts->table->processes)
        (*process)->looks.glanced_locks = 0;
    VEC_FOREACH(examination, &examiner->all)
        schedule_forget(&(*examination)->schedule);
}

bool examiner_is_busy(const struct examiner *examiner)
{
    return examiner->under_way.total > 0;
}

struct examiner *examiner_new(const struct parts *parts)
{
    struct examiner *examiner = NEW(struct examiner);
    *examiner = (struct examiner){parts, .repaid_at = clock_monotonic()};
    return examiner;
}

void examiner_free(struct examiner *examiner)
{
    channel_map_cancel(examiner->parts->channel_map, examiner);
    while (examiner->all.count)
        remove_examination(examiner, examiner->all.count - 1);
    VEC_FREE(&examiner->all);
    VEC_FREE(&examiner->askers);
    shares_clear(&examiner->under_way);
    shares_clear(&examiner->debts);
    free(examiner);
}
