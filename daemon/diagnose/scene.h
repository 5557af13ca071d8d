/* The threads of a group, with what the rule table says of each: what the hang rules reason over.
 */
#pragma once

#include "diagnose/verdict.h"

struct actor {
    struct suspect is;
    const struct thread *thread;
    const struct wait *wait;
    struct rule_match matches[RULE_VERDICT_COUNT];
    bool has_python;
    bool is_known;   /* a culprit of a hang that is reported already */
    bool is_covered; /* of the same job as one, so that a guess about it would be an echo */
};

struct scene {
    struct incident *incident;
    uint64_t hang_after_ms;
    VEC(struct actor) actors; /* all threads that have not exited, process by process */
};

void scene_build(struct scene *scene, struct incident *incident,
                 const struct hang_criteria *criteria);
void scene_clear(struct scene *scene);

/* The one thread that holds what `waiter` wants, or NULL. */
const struct actor *scene_holder(const struct scene *scene, const struct actor *waiter);

/* Follows holders from `waiter` to the thread that waits for none of them. */
const struct actor *scene_root_of(const struct scene *scene, const struct actor *waiter);

const struct actor *scene_main_thread(const struct scene *scene, const struct process *process);
bool scene_descends(const struct scene *scene, const struct process *process,
                    const struct process *ancestor);

/* Whether any thread of the process, or of a descendant, is getting anywhere. */
bool scene_is_working(const struct scene *scene, const struct process *process);

/* Whether one of them waits for a server or a helper program, or moves data slowly. That uses next
 * to no CPU, so it looks like a standstill. */
bool scene_awaits_outside(const struct scene *scene, const struct process *process);

bool actor_is_working(const struct scene *scene, const struct actor *actor);
/* In one wait, or repeating one, for the time that makes a hang; and no echo of a known hang. */
bool actor_is_stalled(const struct scene *scene, const struct actor *actor);
/* The same, and the wait has no timeout. */
bool actor_is_stuck(const struct scene *scene, const struct actor *actor);
bool actor_is_spinning(const struct scene *scene, const struct actor *actor);

bool actor_is_main(const struct actor *actor);
bool actor_is_idle(const struct actor *actor);
/* A compute pool's worker with nothing to do. */
bool actor_is_pooled(const struct actor *actor);

/* Blames the actor, and after it the chain of threads that it waits for. */
void scene_blame_chain(const struct scene *scene, const struct actor *actor);

/* "a mutex", "mutex cache_lock", "the GIL". */
char *lock_label(const struct wait *wait);
