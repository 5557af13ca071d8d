#include "format/groups.h"

#include "base/text.h"

struct member {
    const struct thread *thread;
    size_t culprit_rank;
    bool got_signal;
};

bool thread_got_signal(const struct process *process, const struct thread *thread)
{
    return process->signal.name && process->signal.tid == thread->tid;
}

static size_t culprit_rank(const struct incident *incident, uint32_t pid, uint32_t tid)
{
    for (size_t i = 0; incident && i < incident->culprits.count; i++)
        if (incident->culprits.items[i].pid == pid && incident->culprits.items[i].tid == tid)
            return i;
    return NOT_A_CULPRIT;
}

static int compare_names(const char *a, const char *b)
{
    return strcmp(string_or(a, ""), string_or(b, ""));
}

static int first_difference(const int *orders, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (orders[i])
            return orders[i];
    return 0;
}

/* Threads with one stack stay apart if a shared heading would be untrue of one of them. */
static int compare_traits(const struct member *left, const struct member *right)
{
    const struct thread *a = left->thread, *b = right->thread;
    const int orders[] = {
        COMPARE(a->stack, b->stack),
        COMPARE(left->culprit_rank == NOT_A_CULPRIT, right->culprit_rank == NOT_A_CULPRIT),
        COMPARE(left->got_signal, right->got_signal),
        COMPARE(a->state, b->state),
        COMPARE(a->wait.kind, b->wait.kind),
        COMPARE(a->wait.timed, b->wait.timed),
        COMPARE(a->holds_gil, b->holds_gil),
        COMPARE(a->wait.holder_pid, b->wait.holder_pid),
        COMPARE(a->wait.holder_tid, b->wait.holder_tid),
        compare_names(a->wait.syscall, b->wait.syscall),
        compare_names(a->wait.name, b->wait.name),
        compare_names(a->loading, b->loading),
    };
    return first_difference(orders, ARRAY_SIZE(orders));
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    const int order = compare_traits(a, b);
    return order ? order : COMPARE(a->thread->tid, b->thread->tid);
}

static bool looks_idle(const struct thread_group *group)
{
    const struct thread *thread = group->threads.items[0];
    return thread->state == THREAD_SLEEPING && !thread->wait.holder_tid && !thread->loading &&
           thread->tid != group->process->pid;
}

static int compare_groups(const void *left, const void *right)
{
    const struct thread_group *a = left, *b = right;
    const int orders[] = {
        COMPARE(a->culprit_rank, b->culprit_rank),
        COMPARE(thread_got_signal(b->process, b->threads.items[0]),
                thread_got_signal(a->process, a->threads.items[0])),
        COMPARE(looks_idle(a), looks_idle(b)),
        COMPARE(a->threads.count, b->threads.count),
        COMPARE(a->threads.items[0]->tid, b->threads.items[0]->tid),
    };
    return first_difference(orders, ARRAY_SIZE(orders));
}

void groups_add(group_list *groups, const struct process *process, const struct incident *incident)
{
    VEC(struct member) members = {0};
    VEC_FOREACH(thread, &process->threads) {
        const size_t rank = culprit_rank(incident, process->pid, thread->tid);
        VEC_PUSH(&members, (struct member){thread, rank, thread_got_signal(process, thread)});
    }
    VEC_SORT(&members, compare_members);
    struct thread_group *group = NULL;
    VEC_FOREACH(member, &members) {
        if (!group || compare_traits(member - 1, member) != 0)
            group = VEC_PUSH(
                groups, (struct thread_group){.process = process, .culprit_rank = NOT_A_CULPRIT});
        VEC_PUSH(&group->threads, member->thread);
        group->culprit_rank = MIN(group->culprit_rank, member->culprit_rank);
    }
    VEC_FREE(&members);
    VEC_SORT(groups, compare_groups);
}

void groups_clear(group_list *groups)
{
    VEC_FOREACH(group, groups)
        VEC_FREE(&group->threads);
    VEC_FREE(groups);
}
