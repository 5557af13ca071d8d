#include "service/process/identities.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "service/process/jobs.h"
#include "service/process/placement.h"
#include "sys/accounts.h"

#define USERS_KEPT 4096
#define MAX_READING 64
#define MAX_USER_LOOKUPS 8
#define AGE_WORTH_A_WORKER (60 * MILLISECOND)

struct user {
    uint32_t uid;
    bool is_known; /* until then a blocking call owns the name */
    char *name;
};

struct identities {
    const struct parts *parts;
    VEC(struct user *) users;
    size_t reading;
};

struct reading {
    struct identities *owner;
    struct process_sample sample;
};

/* This may ask a directory server. */
static void look_up_user(void *context)
{
    struct user *user = context;
    user->name = accounts_user_name(user->uid);
}

static void on_user_found(void *context)
{
    ((struct user *)context)->is_known = true;
}

static const struct user *find_user(const struct identities *identities, uint32_t uid)
{
    VEC_FOREACH(user, &identities->users)
        if ((*user)->uid == uid)
            return *user;
    return NULL;
}

static void learn_user(struct identities *identities, uint32_t uid)
{
    size_t waiting = 0;
    if (find_user(identities, uid) || identities->users.count == USERS_KEPT)
        return;
    /* A directory server that is down must not tie up every thread. */
    VEC_FOREACH(user, &identities->users)
        waiting += !(*user)->is_known;
    if (waiting >= MAX_USER_LOOKUPS)
        return;
    struct user *user = *VEC_PUSH(&identities->users, NEW(struct user));
    user->uid = uid;
    blocking_calls_run(identities->parts->blocking_calls, look_up_user, on_user_found, user);
}

static void on_environment_read(void *context, const struct worker_result *result)
{
    AUTO_FREE struct reading *reading = context;
    struct watched_process *process =
        table_find_same(reading->owner->parts->table, &reading->sample);
    AUTO(process_clear) struct process report = {0};
    reading->owner->reading--;
    if (!process || !worker_result_to_process(result, &report))
        return;
    SWAP(process->environment, report.identity);
    SWAP(process->command, report.command);
}

static const struct watched_process *parent_of_same_user(const struct identities *identities,
                                                         const struct watched_process *process)
{
    const struct watched_process *parent =
        table_find(identities->parts->table, process->sample.parent_pid);
    return parent && parent->sample.uid == process->sample.uid ? parent : NULL;
}

void identities_learn(struct identities *identities, struct watched_process *process)
{
    learn_user(identities, process->sample.uid);
    if (!process->is_job || process->is_ignored || process->has_environment || process->has_crashed)
        return;
    const struct watched_process *parent = parent_of_same_user(identities, process);
    if (parent && parent->environment.rank &&
        parent->sample.exec_count == process->sample.exec_count) {
        process->has_environment = true;
        identity_complete(&process->environment, &parent->environment);
        return;
    }
    if (identities->reading == MAX_READING ||
        clock_monotonic() < process->sample.start_ns / 1000 + AGE_WORTH_A_WORKER)
        return;
    process->has_environment = true;
    identities->reading++;
    const struct reading reading = {identities, process->sample};
    snapshot_requests_submit(
        identities->parts->snapshot_requests, identities->parts->workers, process,
        &(struct worker_request){.task = TASK_GLANCE,
                                 .uid = process->sample.uid,
                                 .done = on_environment_read,
                                 .context = alloc_copy(&reading, sizeof(reading))});
}

/* Only these come from the environment, whatever a worker claims. */
static void complete_from_environment(struct identity *identity, const struct identity *environment)
{
    identity_complete(identity, &(struct identity){
                                    .job = environment->job,
                                    .step = environment->step,
                                    .array_task = environment->array_task,
                                    .rank = environment->rank,
                                    .rank_variable = environment->rank_variable,
                                    .local_rank = environment->local_rank,
                                    .rendezvous = environment->rendezvous,
                                    .world_size = environment->world_size,
                                    .local_size = environment->local_size,
                                });
}

void identities_complete(const struct identities *identities, const struct watched_process *watched,
                         uint32_t uid, struct identity *identity)
{
    AUTO(identity_clear) struct identity read = TAKE(*identity);
    const struct user *user = find_user(identities, uid);
    const struct watched_process *parent =
        watched ? parent_of_same_user(identities, watched) : NULL;
    identity->user = user && user->is_known ? string_copy(user->name) : NULL;
    /* A process that was too brief to be listed is nearly always where its parent is. */
    const struct watched_process *placed = watched && watched->has_placement ? watched : parent;
    if (placed)
        identity_complete(identity, &placed->placement);
    if (placed != watched)
        VEC_FREE(&identity->gpus);
    identity->job_id = watched ? job_id_of(job_key_of(identities->parts->table, watched)) : NULL;
    gpu_inventory_complete(identities->parts->gpu_inventory, identity);
    if (watched) {
        complete_from_environment(identity, &watched->group_rank);
        complete_from_environment(identity, &watched->environment);
    }
    complete_from_environment(identity, &read);
    identity->job = identity->job ?: string_copy(identity->sluid);
    if (watched && watched->group_rank.rank)
        return;
    identity->is_helper =
        watched &&
        rank_is_inherited(identity, job_starter_environment(identities->parts->table, watched));
    if (rank_is_of_batch_script(identity) || (watched && watched->is_launcher)) {
        string_replace(&identity->rank, NULL);
        string_replace(&identity->rank_variable, NULL);
        identity->is_helper = false;
    }
}

/* The environment can lack the rank, as under mp.spawn, or have that of the pod. */
static void learn_group_rank(struct watched_process *watched, const struct process *report)
{
    const struct identity *read = &report->identity;
    if (!report->groups.count || !read->rank || read->rank[strspn(read->rank, "0123456789")])
        return;
    identity_clear(&watched->group_rank);
    identity_complete(&watched->group_rank, &(struct identity){.rank = read->rank,
                                                               .rank_variable = read->rank_variable,
                                                               .rendezvous = read->rendezvous,
                                                               .world_size = read->world_size});
}

void identities_complete_report(const struct identities *identities,
                                struct watched_process *watched, uint64_t patience,
                                struct process *report)
{
    learn_group_rank(watched, report);
    table_report(identities->parts->table, watched, patience, clock_monotonic(), report);
    identities_complete(identities, watched, watched->sample.uid, &report->identity);
}

struct identities *identities_new(const struct parts *parts)
{
    struct identities *identities = NEW(struct identities);
    identities->parts = parts;
    return identities;
}

void identities_free(struct identities *identities)
{
    VEC_FOREACH(user, &identities->users) {
        free((*user)->name);
        free(*user);
    }
    VEC_FREE(&identities->users);
    free(identities);
}

void identities_place(struct watched_process *process, const struct record *record)
{
    const struct placement_record placement = RECORD_AS(placement_record, record);
    placement_identify(&placement, &process->placement);
    placement_list_cgroups(&placement, &process->cgroups);
    process->has_placement = true;
}
