#include "cli/whole_job.h"

#include <errno.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/client.h"
#include "cli/private_service.h"

#define MAX_PROCESSES 256
#define READERS 4
/* The service takes this many requests a second from one user. */
#define REQUESTS_PER_SECOND 10
#define POLL_INTERVAL (250 * MILLISECOND)
#define POLLS 24

static const struct field job_dump_fields[] = {
    FIELD(job_dump, id, STRING),
    FIELD(job_dump, processes, LIST, .schema = &process_schema, .always = true),
    FIELD(job_dump, remarks, STRING_LIST),
};
DEFINE_SCHEMA(job_dump);

struct member {
    uint32_t pid;
    int result;
    char *refusal;
    struct process process;
};

struct reading {
    const char *socket_path;
    enum dump_depth depth;
    VEC(struct member) members;
    size_t next; /* shared by the readers */
    uint64_t began_at;
};

static void *read_members(void *context)
{
    struct reading *reading = context;
    for (size_t i;
         (i = __atomic_fetch_add(&reading->next, 1, __ATOMIC_RELAXED)) < reading->members.count;) {
        struct member *member = &reading->members.items[i];
        const uint64_t turn = reading->began_at + i * SECOND / REQUESTS_PER_SECOND;
        if (geteuid() != 0)
            usleep(turn - MIN(turn, clock_monotonic()));
        member->result = client_dump(reading->socket_path, member->pid, reading->depth,
                                     &member->process, &member->refusal);
    }
    return NULL;
}

static void read_together(struct reading *reading)
{
    pthread_t threads[READERS - 1];
    size_t started = 0;
    reading->began_at = clock_monotonic();
    while (started < ARRAY_SIZE(threads) &&
           pthread_create(&threads[started], NULL, read_members, reading) == 0)
        started++;
    read_members(reading);
    while (started)
        pthread_join(threads[--started], NULL);
}

static bool has_name(const struct identity *identity, const char *name)
{
    return string_equals(identity->job, name) || string_equals(identity->array_task, name) ||
           string_equals(identity->sluid, name) || string_equals(identity->job_id, name);
}

/* A scheduler's job can be several of mlmon's, and a launcher can lack the name that it gives. */
static void list_job_ids(struct job_members *members, const char *name, uint32_t pid,
                         string_list *ids)
{
    const struct node_row *own = node_find_row(&members->node, pid);
    own = own && own->identity.job_id ? own : NULL;
    members->id = own ? identity_job_label_or_id(&own->identity) : name;
    VEC_FOREACH(row, &members->node.rows)
        if (row->identity.job_id && (own ? row == own : has_name(&row->identity, name)) &&
            (!members->user_id || row->uid == strtoul(members->user_id, NULL, 10)))
            string_list_add(ids, string_copy(row->identity.job_id));
}

/* A service that has just started, or just met the process, needs a scan more to see its job. */
static int await_job(struct job_members *members, const char *name, uint32_t pid, string_list *ids)
{
    struct node *node = &members->node;
    const bool is_new = !string_equals(members->socket_path, CONTROL_SOCKET);
    for (int i = 0, scans = 0;; i++) {
        if (scans || !is_new)
            list_job_ids(members, name, pid, ids);
        if (ids->count || i == POLLS || scans == 2 || !(pid || is_new))
            return 0;
        const uint64_t scanned_at = node->time_us;
        AUTO_FREE char *refusal = NULL;
        usleep(POLL_INTERVAL);
        node_clear(node);
        const int result = client_node(members->socket_path, node, &refusal);
        if (result < 0)
            return cli_explain_service_error(result, refusal);
        scans += node->time_us != scanned_at;
    }
}

static int explain_no_job(const struct node *node, const char *name, uint32_t pid)
{
    const char *whose = node->is_own_only ? " of yours" : "";
    if (node_find_row(node, pid))
        return log_failure(ESRCH, "pid %u is in no job: leave out --job", pid);
    if (pid)
        return log_failure(ESRCH,
                           "no live process%s has the pid %u, and no job on this node has that id",
                           whose, pid);
    return log_failure(ESRCH, "no job%s on this node has the id '%s'", whose, name);
}

int job_members_find(const char *name, bool is_only_name, struct job_members *members)
{
    const unsigned long number =
        is_only_name || name[strspn(name, "0123456789")] ? 0 : strtoul(name, NULL, 10);
    const uint32_t pid = number <= UINT32_MAX ? number : 0;
    members->socket_path = read_node_from_any_service(&members->node);
    if (!members->socket_path)
        return -ENOENT;
    if (members->node.has_other_pids)
        return log_failure(ESRCH,
                           "you are in another PID namespace than the service, so pids differ");
    AUTO(string_list_clear) string_list ids = {0};
    const int result = await_job(members, name, pid, &ids);
    if (result < 0 || !ids.count)
        return result < 0 || is_only_name ? result : explain_no_job(&members->node, name, pid);
    for (int wants_ranks = 1; wants_ranks >= 0; wants_ranks--)
        VEC_FOREACH(row, &members->node.rows)
            if (row->identity.job_id && string_list_has(&ids, row->identity.job_id) &&
                identity_is_rank(&row->identity) == wants_ranks)
                VEC_PUSH(&members->rows, row);
    /* Any user's job can give itself any name. */
    VEC_FOREACH(row, &members->rows)
        if ((*row)->uid != members->rows.items[0]->uid)
            return log_failure(EINVAL, "uids %u and %u both have a job '%s' on this node; %s",
                               members->rows.items[0]->uid, (*row)->uid, name,
                               is_only_name ? "choose one with --user" : "give a pid");
    return 0;
}

void job_members_clear(struct job_members *members)
{
    node_clear(&members->node);
    VEC_FREE(&members->rows);
}

static int compare_pids(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return COMPARE(a->pid, b->pid);
}

void job_dump_read(const struct job_members *members, enum dump_depth depth, struct job_dump *job)
{
    struct reading reading = {members->socket_path, depth};
    job->id = string_copy(members->id);
    for (size_t i = 0; i < MIN(members->rows.count, MAX_PROCESSES); i++)
        VEC_PUSH(&reading.members, (struct member){members->rows.items[i]->pid});
    if (members->rows.count > MAX_PROCESSES)
        VEC_PUSH(&job->remarks, string_format("%zu more were not read: the limit is %d processes",
                                              members->rows.count - MAX_PROCESSES, MAX_PROCESSES));
    VEC_SORT(&reading.members, compare_pids);
    read_together(&reading);
    VEC_FOREACH(member, &reading.members) {
        if (member->result == 0)
            VEC_PUSH(&job->processes, member->process);
        else
            VEC_PUSH(&job->remarks, string_format("pid %u was not read: %s", member->pid,
                                                  member->refusal ?: strerror(-member->result)));
        free(member->refusal);
    }
    VEC_FREE(&reading.members);
}

void job_dump_clear(struct job_dump *job)
{
    schema_clear(&job_dump_schema, job);
}
