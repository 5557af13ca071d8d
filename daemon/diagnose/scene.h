/* A group's processes and threads, with what the rule table says of each: what the hang rules
 * reason over. They run on the event loop, and a group can have 40,000 threads, so all that they
 * ask of other threads is worked out once. */
#pragma once

#include "diagnose/verdict.h"

/* A thread that has not exited. */
struct actor {
    struct suspect is;
    const struct thread *thread;
    const struct wait *wait;
    const struct party *party;
    const struct actor *holder; /* the one thread that has what it wants, if that is known */
    struct rule_match matches[RULE_VERDICT_COUNT];
    bool has_python;
    bool is_holder;
    bool is_known; /* a culprit of a hang that is reported already */
};

/* A process. */
struct party {
    const struct process *process;
    const struct party *parent;
    const struct actor *main;
    struct {
        const struct actor *items;
        size_t count;
    } actors;
    bool is_covered; /* of the same job as a known hang, so that a guess would be an echo */
    bool has_python_thread_to_wake; /* by a timeout, by I/O or by another process */

    /* These two count its descendants in. */
    bool is_working;
    /* It waits for a server or a helper program, or moves data slowly. That uses next to no CPU,
     * so it looks like a standstill. */
    bool awaits_outside;
};

struct scene {
    struct incident *incident;
    uint64_t hang_after_ms;
    VEC(struct party) parties;
    VEC(struct actor) actors; /* party by party */
};

void scene_build(struct scene *scene, struct incident *incident,
                 const struct hang_criteria *criteria);
void scene_clear(struct scene *scene);

/* NULL if it is not of the group. */
const struct party *scene_find_party(const struct scene *scene, uint32_t pid);
/* Also true of the ancestor itself. */
bool party_descends(const struct party *party, const struct party *ancestor);
