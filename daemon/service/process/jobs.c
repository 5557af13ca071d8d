#include "service/process/jobs.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

#define MAX_DEPTH 32
#define MAX_WRAPPERS 6
/* These start ranks, and are no jobs themselves. */
#define NATIVE_LAUNCHERS "slurmstepd|mpirun*|mpiexec*|orterun|orted|prterun|prte|prted|*pmi_proxy"
#define MAX_SCRIPTS 2
#define LOSSES_KEPT 16
#define PAST_WAITS_KEPT 32
/* A probe or a test case is over by then, even if it imports PyTorch. */
#define BRIEF_LIFE (10 * SECOND)

static struct watched_process *parent_of(const struct table *table,
                                         const struct watched_process *process)
{
    return table_find(table, process->sample.parent_pid);
}

const struct identity *job_starter_environment(const struct table *table,
                                               const struct watched_process *process)
{
    static const struct identity none;
    const struct watched_process *starter = parent_of(table, process);
    for (int i = 0; i < MAX_WRAPPERS && starter && !starter->is_job; i++)
        starter = parent_of(table, starter);
    return starter && starter->is_job && starter->sample.uid == process->sample.uid
               ? &starter->environment
               : &none;
}

bool rank_is_inherited(const struct identity *own, const struct identity *starter)
{
    return string_equals(own->rank, starter->rank) &&
           string_equals(own->rank_variable, starter->rank_variable) &&
           string_same(own->local_rank, starter->local_rank) &&
           own->local_size == starter->local_size && string_same(own->step, starter->step);
}

bool rank_is_of_batch_script(const struct identity *own)
{
    return string_equals(own->rank_variable, "SLURM_PROCID") &&
           string_equals(string_or(own->step, "batch"), "batch");
}

static bool was_started_as_rank(const struct table *table, const struct watched_process *process)
{
    const struct identity *own = &process->environment;
    return process->is_job && own->rank && !rank_is_of_batch_script(own) &&
           !rank_is_inherited(own, job_starter_environment(table, process));
}

bool process_is_rank(const struct table *table, const struct watched_process *process)
{
    return process->group_rank.rank ||
           (was_started_as_rank(table, process) && !process->is_launcher);
}

bool process_has_own_gpu(const struct table *table, const struct watched_process *process)
{
    const struct watched_process *parent =
        process->placement.gpus.count ? parent_of(table, process) : NULL;
    return parent && !(parent->placement.gpus.count &&
                       parent->sample.exec_count == process->sample.exec_count);
}

const char *process_stake(const struct watched_process *process)
{
    if (process->placement.gpus.count)
        return "it has a GPU open";
    if (process->environment.job || process->placement.job)
        return "a scheduler or a launcher has started it";
    return process->is_chosen ? "the operator has named it" : NULL;
}

uint64_t job_key_from(const struct watched_process *first)
{
    return hash_number(hash_number(HASH_START, first->pid), first->sample.start_ns) ?: 1;
}

static bool may_join(const struct watched_process *process, const struct watched_process *parent)
{
    return parent && parent->job_key && parent->sample.uid == process->sample.uid &&
           (parent->sample.is_privileged || !process->sample.is_privileged);
}

/* A launcher may start each rank through programs that stay, such as a script, uv or a profiler.
 * NULL if there is none above them. */
static const struct watched_process *launcher_of(const struct table *table,
                                                 const struct watched_process *rank)
{
    const struct watched_process *above = parent_of(table, rank);
    for (int i = 0; i <= MAX_WRAPPERS && above && !above->is_daemon_or_above; i++) {
        if (above->job_key || string_matches(path_base_name(above->exe), NATIVE_LAUNCHERS))
            return above;
        above = parent_of(table, above);
    }
    return NULL;
}

/* Each container has a loopback address of its own, and two pods may mean different hosts by one
 * name. */
static uint64_t hash_rendezvous(const struct watched_process *rank, const struct identity *own)
{
    return hash_string(hash_string(hash_string(HASH_START, own->rendezvous), rank->placement.pod),
                       string_matches(own->rendezvous, LOOPBACK_NAMES) ? rank->placement.container
                                                                       : NULL);
}

static uint64_t key_of_bond(uint64_t bond, const struct watched_process *rank,
                            const struct identity *own)
{
    const uint64_t words[] = {hash_string(hash_string(bond, own->job), own->step), rank->sample.uid,
                              own->world_size, rank->sample.is_privileged};
    return hash_words(words, ARRAY_SIZE(words)) ?: 1;
}

/* Without a launcher, it is where they meet that binds ranks, or their step, or their parent. */
static uint64_t hash_bond(const struct table *table, const struct watched_process *rank)
{
    const struct identity *own = &rank->environment;
    if (own->rendezvous)
        return hash_rendezvous(rank, own);
    if (own->job && own->step)
        return HASH_START;
    const struct watched_process *parent = parent_of(table, rank);
    for (int i = 0; i < MAX_SCRIPTS && parent && parent_of(table, parent) &&
                    string_matches(path_base_name(parent->exe), "sh|bash|dash|zsh");
         i++)
        parent = parent_of(table, parent);
    return job_key_from(parent ?: rank);
}

static uint64_t key_of_rank(const struct table *table, const struct watched_process *rank)
{
    const struct watched_process *launcher = launcher_of(table, rank);
    const struct identity *own = &rank->environment;
    if (may_join(rank, launcher))
        return launcher->job_key;
    if (own->world_size == 1)
        return job_key_from(rank);
    return key_of_bond(launcher ? job_key_from(launcher) : hash_bond(table, rank), rank, own);
}

/* Notebook servers, terminals and supervisors give each thing that they start a session. */
static uint64_t work_out_key(const struct table *table, const struct watched_process *process)
{
    const struct watched_process *parent = parent_of(table, process);
    if (process->is_ignored || process->is_daemon_or_above)
        return 0;
    if (was_started_as_rank(table, process))
        return key_of_rank(table, process);
    if (may_join(process, parent) && !process->sample.leads_session)
        return parent->job_key;
    /* Ray's workers become ranks only once they run, under a parent that is in no job. */
    const struct identity *group = &process->group_rank;
    if (group->rendezvous)
        return key_of_bond(hash_rendezvous(process, group), process, group);
    return process->is_job ? job_key_from(process) : 0;
}

uint64_t job_key_of(const struct table *table, const struct watched_process *process)
{
    return process->job_key ?: work_out_key(table, process);
}

void jobs_place_early(const struct table *table, struct watched_process *process)
{
    struct watched_process *line[MAX_DEPTH];
    size_t count = 0;
    for (; process && !process->job_key && count < MAX_DEPTH; process = parent_of(table, process))
        line[count++] = process;
    while (count--)
        line[count]->job_key = work_out_key(table, line[count]);
}

static bool is_main(const struct table *table, const struct watched_process *process, uint64_t now)
{
    const struct process_sample *sample = &process->sample;
    const struct watched_process *parent = parent_of(table, process);
    if (!parent || parent->is_daemon_or_above || sample->is_typed ||
        process_is_rank(table, process))
        return true;
    const uint64_t key = job_key_of(table, process), parents_key = job_key_of(table, parent);
    const bool is_brief = now < sample->start_ns / 1000 + BRIEF_LIFE;
    /* A grader gives each program a session or a user of its own, as a notebook server does. */
    if (parents_key)
        return key != parents_key && !is_brief;
    if (key || sample->leads_session || sample->uid != parent->sample.uid ||
        string_equals(path_base_name(parent->exe), "slurmstepd"))
        return true;
    /* What a script starts may be a native trainer, or one of configure's probes. */
    return sample->exec_count != parent->sample.exec_count &&
           (sample->thread_count > 1 || !is_brief);
}

const struct watched_process *main_process_of(const struct table *table,
                                              const struct watched_process *process, uint64_t now)
{
    for (int depth = 0; depth < MAX_DEPTH && !is_main(table, process, now); depth++)
        process = parent_of(table, process);
    return process;
}

static void assign(const struct table *table, struct watched_process *process, int depth)
{
    if (process->job_scan == table->scan || depth == MAX_DEPTH)
        return;
    process->job_scan = table->scan;
    struct watched_process *parent = parent_of(table, process);
    if (parent)
        assign(table, parent, depth + 1);
    process->job_key = work_out_key(table, process);
    /* Kubeflow numbers pods, and srun and pyxis their tasks. A launcher in each then numbers the
     * ranks anew. */
    const struct identity *own = &process->environment;
    if (parent && parent->job_key == process->job_key && own->local_rank)
        parent->is_launcher |= !parent->environment.local_rank ||
                               own->local_size != parent->environment.local_size ||
                               !string_same(own->rank_variable, parent->environment.rank_variable);
}

static size_t position_of(const struct jobs *jobs, uint64_t key)
{
    return VEC_COUNT_BEFORE(&jobs->list, job, (*job)->key < key);
}

struct job *jobs_find(const struct jobs *jobs, uint64_t key)
{
    const size_t at = position_of(jobs, key);
    return at < jobs->list.count && jobs->list.items[at]->key == key ? jobs->list.items[at] : NULL;
}

static struct job *find_or_add(struct jobs *jobs, uint64_t key)
{
    struct job *job =
        jobs_find(jobs, key) ?: *VEC_INSERT(&jobs->list, position_of(jobs, key), NEW(struct job));
    job->key = key;
    return job;
}

static void add_member(struct jobs *jobs, struct watched_process *process)
{
    struct job *job = find_or_add(jobs, process->job_key);
    VEC_INSERT(&job->members, job_key_from(process) == job->key ? 0 : job->members.count, process);
}

static void remove_job(struct jobs *jobs, size_t index)
{
    struct job *job = jobs->list.items[index];
    VEC_FREE(&job->members);
    VEC_FREE(&job->losses);
    VEC_FREE(&job->past_waits);
    free(job);
    VEC_REMOVE(&jobs->list, index);
}

void jobs_update(struct jobs *jobs, const struct table *table, uint32_t daemon_pid)
{
    struct watched_process *own = table_find(table, daemon_pid);
    for (int depth = 0; own && depth < MAX_DEPTH; depth++, own = parent_of(table, own))
        own->is_daemon_or_above = true;
    VEC_FOREACH(job, &jobs->list)
        (*job)->members.count = 0;
    VEC_FOREACH(process, &table->processes) {
        assign(table, *process, 0);
        if ((*process)->job_key && (*process)->sample.code_pages)
            add_member(jobs, *process);
    }
    for (size_t i = jobs->list.count; i-- > 0;)
        if (!jobs->list.items[i]->members.count)
            remove_job(jobs, i);
}

void jobs_clear(struct jobs *jobs)
{
    while (jobs->list.count)
        remove_job(jobs, jobs->list.count - 1);
    VEC_FREE(&jobs->list);
}

/* A letter first, so that it is not taken for a scheduler's number. */
char *job_id_of(uint64_t key)
{
    return key ? string_format("j%07x", (uint32_t)(key >> 36)) : NULL;
}

void jobs_add_loss(struct jobs *jobs, uint64_t key, const struct lost_worker *loss)
{
    struct job *job = find_or_add(jobs, key);
    if (job->losses.count == LOSSES_KEPT)
        VEC_REMOVE(&job->losses, 0);
    VEC_PUSH(&job->losses, *loss);
}

/* multiprocessing's fork server forks workers for its parent, which is the one that waits for them.
 * A server that is too young for its command to have been read is known by its program alone. */
static const struct watched_process *client_of_fork_server(const struct table *table,
                                                           const struct watched_process *server)
{
    const struct watched_process *client = parent_of(table, server);
    if (!client || !server->is_job || server->sample.leads_session || client->is_daemon_or_above)
        return NULL;
    const bool is_server = server->command
                               ? strstr(server->command, "multiprocessing.forkserver") != NULL
                               : string_equals(server->exe, client->exe);
    return is_server && server->sample.exec_count != client->sample.exec_count ? client : NULL;
}

void jobs_mark_exit(struct jobs *jobs, const struct table *table, const struct exit_record *exit,
                    const struct watched_process *process)
{
    const int signal = WTERMSIG(exit->status);
    const struct watched_process *parent = table_find(table, exit->parent_pid);
    /* A server's engine may end quietly, and yet be missed. */
    struct job *job =
        parent && process && process->is_job ? jobs_find(jobs, parent->job_key) : NULL;
    if (job && !exit->status)
        job->finished = (struct lost_worker){exit->header.pid, parent->pid, 0, clock_monotonic()};
    if (!parent || !exit->status || signal == SIGINT || signal == SIGPIPE || signal == SIGHUP ||
        !(exit->is_fork || (process && string_equals(process->exe, parent->exe))))
        return;
    const struct watched_process *owner =
        (exit->is_fork ? client_of_fork_server(table, parent) : NULL) ?: parent;
    const uint32_t sender = exit->latest_signal.sender_pid;
    if (sender == owner->pid || sender == parent->pid)
        return;
    const uint64_t key = job_key_of(table, owner) ?: job_key_from(owner);
    struct lost_worker loss = {exit->header.pid, owner->pid, exit->status, clock_monotonic()};
    jobs_add_loss(jobs, key, &loss);
    /* It may be no server after all. */
    if (owner != parent && !parent->command) {
        loss.parent_pid = parent->pid;
        jobs_add_loss(jobs, job_key_of(table, parent) ?: key, &loss);
    }
}

void job_add_past_wait(struct job *job, struct past_wait wait)
{
    VEC_FOREACH(past, &job->past_waits) {
        if (past->place == wait.place) {
            past->duration_ms = MAX(past->duration_ms, wait.duration_ms);
            return;
        }
    }
    if (job->past_waits.count == PAST_WAITS_KEPT)
        VEC_REMOVE(&job->past_waits, 0);
    VEC_PUSH(&job->past_waits, wait);
}
