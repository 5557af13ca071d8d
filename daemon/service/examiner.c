#include "service/examiner.h"

#include "base/alloc.h"
#include "base/log.h"
#include "service/examination.h"
#include "watch/suspects.h"

#define MAX_UNDER_WAY 256
/* Workers may use this much time at once, and then this share of the time that passes. */
#define BUDGET_BURST (60 * (int64_t)SECOND)
#define BUDGET_PERCENT 2

struct examiner {
    struct service *service;
    VEC(struct examination *) under_way;
    int64_t debt;
    uint64_t repaid_at, next_warning_at;
    uint32_t next_pid; /* where the search for suspects goes on, so that each gets its turn */
};

static bool is_any_under_examination(const process_list *group)
{
    VEC_FOREACH(process, group)
        if ((*process)->is_under_examination)
            return true;
    return false;
}

static void examine(struct examiner *examiner, struct watched_process *process, bool is_glance,
                    uint64_t now)
{
    struct service *service = examiner->service;
    process_list group = {0};
    if (!is_glance || suspect_involves_others(process))
        group_collect(&service->table, process, getpid(), &group);
    else
        VEC_PUSH(&group, process);
    if (!is_any_under_examination(&group)) {
        VEC_FOREACH(member, &group) {
            suspect_note_glance(*member, now);
            if (!is_glance)
                suspect_note_examination(*member, service->config.hang_after, now);
        }
        VEC_PUSH(&examiner->under_way,
                 examination_begin(service, &group, is_glance, &examiner->debt));
        examiner->next_pid = process->pid + 1;
    }
    VEC_FREE(&group);
}

/* By name, since one that is stuck on a dead file system outlives its parent. */
static bool is_any_worker(const struct watched_process *process)
{
    return strncmp(process->sample.comm, WORKER_NAME, COMM_SIZE) == 0;
}

static void consider(struct examiner *examiner, struct watched_process *process, uint64_t now)
{
    const struct service *service = examiner->service;
    if (process->is_under_examination || process->has_crashed || process->is_ignored ||
        is_any_worker(process))
        return;
    /* A glance can prove a deadlock, so it may overdraw the budget. */
    if (examiner->debt < BUDGET_BURST &&
        suspect_needs_examination(process, service->config.hang_after, now))
        examine(examiner, process, false, now);
    else if (examiner->debt < 2 * BUDGET_BURST &&
             suspect_needs_glance(process, table_find(&service->table, process->sample.parent_pid),
                                  now))
        examine(examiner, process, true, now);
}

static void repay(struct examiner *examiner, uint64_t now)
{
    const int64_t earned = (int64_t)(now - examiner->repaid_at) * BUDGET_PERCENT / 100;
    examiner->debt = MAX(MIN(examiner->debt, 2 * BUDGET_BURST) - earned, 0);
    examiner->repaid_at = now;
    if (examiner->debt >= BUDGET_BURST && now >= examiner->next_warning_at) {
        log_warning("suspects have used up the time for examinations: hangs are found late");
        examiner->next_warning_at = now + HOUR;
    }
}

void examiner_tick(struct examiner *examiner, uint64_t now)
{
    repay(examiner, now);
    for (size_t i = examiner->under_way.count; i-- > 0;) {
        if (!examination_continue(examiner->under_way.items[i])) {
            examination_free(examiner->under_way.items[i]);
            VEC_REMOVE(&examiner->under_way, i);
        }
    }
    const struct table *table = &examiner->service->table;
    size_t first = 0;
    while (first < table->processes.count &&
           table->processes.items[first]->pid < examiner->next_pid)
        first++;
    for (size_t i = 0; i < table->processes.count && examiner->under_way.count < MAX_UNDER_WAY; i++)
        consider(examiner, table->processes.items[(first + i) % table->processes.count], now);
}

struct examiner *examiner_new(struct service *service)
{
    struct examiner *examiner = NEW(struct examiner);
    *examiner = (struct examiner){.service = service, .repaid_at = clock_monotonic()};
    return examiner;
}

void examiner_free(struct examiner *examiner)
{
    VEC_FOREACH(examination, &examiner->under_way)
        examination_free(*examination);
    VEC_FREE(&examiner->under_way);
    free(examiner);
}
