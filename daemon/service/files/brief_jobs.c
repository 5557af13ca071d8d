#include "service/files/brief_jobs.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"

#define BRIEF_LIFE (250 * MILLISECOND)
#define DEBT_PER_JOB (250 * MILLISECOND)
#define ALLOWED_DEBT (32 * DEBT_PER_JOB)
/* On a busy node, an interpreter can take this long from its traceback to its exit. */
#define TIME_TO_EXIT SECOND

static struct brief_user *find_user(const struct brief_jobs *jobs, uint32_t uid)
{
    VEC_FOREACH(user, &jobs->users)
        if (user->uid == uid)
            return user;
    return NULL;
}

void brief_jobs_add_exit(struct brief_jobs *jobs, const struct watched_process *process,
                         uint64_t now)
{
    const struct probing *probing = &process->probing;
    const uint32_t uid = process->sample.uid;
    if (!process->has_exited || process->is_ignored || process->is_traced || process->is_translated)
        return;
    if (process->exit_status == 0 && process->is_job && now < process->first_seen + BRIEF_LIFE) {
        struct brief_user *user =
            find_user(jobs, uid) ?: VEC_PUSH(&jobs->users, (struct brief_user){uid});
        user->paid_off_at = MIN(MAX(user->paid_off_at, now), now + ALLOWED_DEBT) + DEBT_PER_JOB;
    }
    jobs->unseen_failures +=
        process->exit_status == W_EXITCODE(1, 0) && !process->has_raised &&
        (process->is_job || probing->was_job_before) &&
        (!probing->attached_at || probing->is_waiting || now < probing->attached_at + TIME_TO_EXIT);
}

uint64_t brief_jobs_due_at(const struct brief_jobs *jobs, const struct watched_process *process,
                           uint64_t now)
{
    const struct brief_user *user = find_user(jobs, process->sample.uid);
    return user && user->paid_off_at > now + ALLOWED_DEBT ? process->first_seen + BRIEF_LIFE : 0;
}

void brief_jobs_tick(struct brief_jobs *jobs, uint64_t now, bool is_last)
{
    for (size_t i = jobs->users.count; i-- > 0;)
        if (jobs->users.items[i].paid_off_at < now)
            VEC_REMOVE(&jobs->users, i);
    if (!jobs->unseen_failures || (now < jobs->next_log_at && !is_last))
        return;
    log_info("%" PRIu64
             " job%s exited with status 1 before or just after getting probes: an exception or a "
             "failed load may have gone unseen",
             jobs->unseen_failures, plural(jobs->unseen_failures));
    jobs->unseen_failures = 0;
    jobs->next_log_at = now + MINUTE;
}
