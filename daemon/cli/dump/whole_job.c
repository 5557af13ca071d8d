#include "cli/dump/whole_job.h"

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

static bool has_job(const struct node *node, uint32_t pid)
{
    const struct node_row *row = node_find_row(node, pid);
    return row && row->identity.job_id;
}

/* A service that has just started, or just met the process, needs a scan more to see its job. */
static int await_job(const char *socket_path, uint32_t pid, struct node *node)
{
    const bool is_new = !string_equals(socket_path, CONTROL_SOCKET);
    int scans_left = 2;
    for (int i = 0; i < POLLS && scans_left && ((is_new && scans_left == 2) || !has_job(node, pid));
         i++) {
        const uint64_t scanned_at = node->time_us;
        AUTO_FREE char *refusal = NULL;
        usleep(POLL_INTERVAL);
        node_clear(node);
        const int result = client_node(socket_path, node, &refusal);
        if (result < 0)
            return cli_explain_service_error(result, refusal);
        scans_left -= node->time_us != scanned_at;
    }
    if (has_job(node, pid))
        return 0;
    if (node_find_row(node, pid))
        return log_failure(ESRCH, "pid %u is in no job: leave out --job", pid);
    return log_failure(ESRCH, "no live process%s has the pid %u",
                       node->is_own_only ? " of yours" : "", pid);
}

static int compare_pids(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return COMPARE(a->pid, b->pid);
}

/* Past the limit, it is helpers that are left out. */
static void list_members(const struct node *node, const char *job_id, struct reading *reading,
                         string_list *remarks)
{
    size_t left_out = 0;
    for (int wants_ranks = 1; wants_ranks >= 0; wants_ranks--) {
        VEC_FOREACH(row, &node->rows) {
            if (!string_equals(row->identity.job_id, job_id) ||
                identity_is_rank(&row->identity) != wants_ranks)
                continue;
            if (reading->members.count < MAX_PROCESSES)
                VEC_PUSH(&reading->members, (struct member){row->pid});
            else
                left_out++;
        }
    }
    VEC_SORT(&reading->members, compare_pids);
    if (left_out)
        VEC_PUSH(remarks, string_format("%zu more were not read: the limit is %d processes",
                                        left_out, MAX_PROCESSES));
}

int job_dump_read(uint32_t pid, enum dump_depth depth, struct job_dump *job)
{
    AUTO(node_clear) struct node node = {0};
    struct reading reading = {read_node_from_any_service(&node), depth};
    if (!reading.socket_path)
        return -ENOENT;
    if (node.has_other_pids)
        return log_failure(ESRCH,
                           "you are in another PID namespace than the service, so pids differ");
    const int result = await_job(reading.socket_path, pid, &node);
    if (result < 0)
        return result;
    const struct identity *identity = &node_find_row(&node, pid)->identity;
    job->id = string_copy(identity_job_label_or_id(identity));
    list_members(&node, identity->job_id, &reading, &job->remarks);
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
    return job->processes.count ? 0 : log_failure(EIO, "%s", job->remarks.items[0]);
}

void job_dump_clear(struct job_dump *job)
{
    schema_clear(&job_dump_schema, job);
}
