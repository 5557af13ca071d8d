#include "cli/profile/targets.h"

#include <errno.h>

#include "base/log.h"
#include "cli/client.h"
#include "cli/profile/proc_node.h"
#include "diagnose/slow/sampling.h"

#define MAX_DEPTH 32
#define HELPERS_PER_WORKER 4

static bool descends(const struct node *node, const struct node_row *row, uint32_t pid)
{
    for (int depth = 0; row && depth < MAX_DEPTH;
         depth++, row = node_find_row(node, row->parent_pid))
        if (row->pid == pid)
            return true;
    return false;
}

/* Without the service, a job is known by its label, or else by where its ranks meet. */
static bool is_of_job(const struct node_row *row, const struct node_row *known, const char *name)
{
    const struct identity *own = &row->identity;
    if (!known)
        return string_equals(own->job, name) || string_equals(own->array_task, name);
    return row->uid == known->uid &&
           (known->identity.job
                ? string_equals(own->job, known->identity.job)
                : own->rendezvous && string_same(own->rendezvous, known->identity.rendezvous));
}

static int find_members(const char *name, bool wants_job, struct job_members *members)
{
    const unsigned long number = name[strspn(name, "0123456789")] ? 0 : strtoul(name, NULL, 10);
    const struct node_row *known =
        number <= UINT32_MAX ? node_find_row(&members->node, number) : NULL;
    /* A job's id can also be some process's pid. */
    VEC_FOREACH(row, &members->node.rows)
        known = wants_job && is_of_job(row, NULL, name) ? NULL : known;
    VEC_FOREACH(row, &members->node.rows)
        if ((known && descends(&members->node, row, known->pid)) ||
            (wants_job && is_of_job(row, known, name)))
            VEC_PUSH(&members->rows, row);
    members->id = known ? identity_job_label_or_id(&known->identity) : name;
    VEC_FOREACH(row, &members->rows)
        if (!known && (*row)->uid != members->rows.items[0]->uid)
            return log_failure(EINVAL,
                               "uids %u and %u both have a job '%s' on this node; give a pid",
                               members->rows.items[0]->uid, (*row)->uid, name);
    return members->rows.count ? 0 : -ESRCH;
}

int targets_find(const char *name, bool wants_job, struct targets *targets)
{
    struct job_members *members = &targets->members;
    AUTO_FREE char *refusal = NULL;
    int result = -ESRCH;
    if (client_node(CONTROL_SOCKET, &members->node, &refusal) == 0 &&
        !members->node.has_other_pids) {
        members->socket_path = CONTROL_SOCKET;
        if (wants_job)
            node_clear(&members->node);
        result =
            wants_job ? job_members_find(name, false, members) : find_members(name, false, members);
    }
    /* The service has yet to meet a process that has just started. */
    if (result == -ESRCH && !(wants_job && members->socket_path)) {
        node_clear(&members->node);
        proc_node_read(&members->node);
        result = find_members(name, wants_job, members);
        if (result == -ESRCH)
            log_error("no live process%s has the pid %s%s", geteuid() ? " of yours" : "", name,
                      wants_job ? ", and no job on this node has that id" : "");
    }
    targets_choose(targets);
    return result;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct node_row *a = ((const struct target *)left)->row,
                          *b = ((const struct target *)right)->row;
    return strverscmp(string_or(a->identity.rank, ""), string_or(b->identity.rank, ""))
               ?: COMPARE(a->pid, b->pid);
}

static bool is_chosen(const struct targets *targets, const struct node_row *row)
{
    VEC_FOREACH(target, &targets->list)
        if (target->row == row)
            return true;
    return false;
}

static const struct node_row *find_first(const struct job_members *members)
{
    const struct node_row *first = NULL;
    VEC_FOREACH(row, &members->rows)
        if (!string_matches((*row)->comm, WRAPPERS) &&
            (!first || descends(&members->node, first, (*row)->pid)))
            first = *row;
    return first ?: members->rows.items[0];
}

/* The latest come first, since a resource tracker or a compiler's pool is older than a loader. */
static void add_helpers(struct targets *targets, uint32_t pid, size_t limit)
{
    const struct job_members *members = &targets->members;
    for (size_t i = members->rows.count; limit && targets->list.count < MAX_PROFILED && i-- > 0;) {
        const struct node_row *row = members->rows.items[i];
        if (descends(&members->node, row, pid) && !is_chosen(targets, row) &&
            !string_matches(row->comm, WRAPPERS)) {
            VEC_PUSH(&targets->list, (struct target){row, true});
            limit--;
        }
    }
}

void targets_choose(struct targets *targets)
{
    const struct job_members *members = &targets->members;
    VEC_FOREACH(row, &members->rows)
        if (identity_is_rank(&(*row)->identity))
            VEC_PUSH(&targets->list, (struct target){*row});
    const bool has_ranks = targets->list.count;
    if (!has_ranks && members->rows.count)
        VEC_PUSH(&targets->list, (struct target){find_first(members)});
    VEC_SORT(&targets->list, compare_ranks);
    targets->left_out = targets->list.count - MIN(targets->list.count, MAX_PROFILED);
    const size_t workers = targets->list.count -= targets->left_out;
    for (size_t i = 0; i < workers; i++)
        add_helpers(targets, targets->list.items[i].row->pid,
                    has_ranks ? HELPERS_PER_WORKER : MAX_PROFILED);
}

void targets_clear(struct targets *targets)
{
    job_members_clear(&targets->members);
    VEC_FREE(&targets->list);
}
