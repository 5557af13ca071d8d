#include "diagnose/hang/finding.h"

#include "base/alloc.h"

#define MAX_CULPRITS 256
#define MAX_LINKS_EXPLAINED 512
#define LONGEST_CHAIN 16

struct finding finding_new(enum weight weight, const char *cause, const struct job_thread *thread,
                           char *why, const char *next)
{
    struct finding finding = {weight, cause, .next = string_copy(next)};
    finding.why = why;
    finding_blame(&finding, thread);
    return finding;
}

void finding_blame(struct finding *finding, const struct job_thread *thread)
{
    VEC_FOREACH(culprit, &finding->culprits)
        if (*culprit == thread)
            return;
    if (thread && finding->culprits.count < MAX_CULPRITS)
        VEC_PUSH(&finding->culprits, thread);
}

void finding_blame_holders(struct finding *finding, const struct job_thread *thread)
{
    for (int step = 0; thread && step < LONGEST_CHAIN; step++, thread = thread->holder)
        finding_blame(finding, thread);
}

void finding_clear(struct finding *finding)
{
    free(finding->why);
    free(finding->next);
    free(finding->look);
    free(finding->others);
    free(finding->fingerprint);
    VEC_FREE(&finding->culprits);
    *finding = (struct finding){0};
}

struct finding finding_of_chain(const struct graph *graph, const struct chain *chain)
{
    static const hang_rule rules[] = {
        find_bad_place,
        find_blocked_gil_holder,
        find_blocked_loop,
        find_cluster_wait,
        find_cycle,
        find_dead_owner,
        find_fault,
        find_fork_victim,
        find_lost_worker,
        find_openmp_barrier,
        find_stall_after_fault,
        find_stuck_ranks,
    };
    struct finding best = find_symptom(&(struct question){graph, chain, chain->end});
    uint32_t best_depth = 0;
    for (size_t i = 0; i < MIN(chain->links.count, MAX_LINKS_EXPLAINED); i++) {
        const struct link *link = &chain->links.items[i];
        if (link->strength != LINK_SURE)
            break;
        ARRAY_FOREACH(rule, rules) {
            AUTO(finding_clear)
            struct finding found = (*rule)(&(struct question){graph, chain, link});
            if (found.weight > best.weight ||
                (found.weight == best.weight && link->depth > best_depth)) {
                SWAP(best, found);
                best_depth = link->depth;
            }
        }
    }
    return best;
}
