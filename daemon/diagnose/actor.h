/* What the hang rules ask about one thread. */
#pragma once

#include "diagnose/scene.h"

bool actor_is_working(const struct scene *scene, const struct actor *actor);
/* In one wait, or repeating one, for the time that makes a hang; and no echo of a known hang. */
bool actor_is_stalled(const struct scene *scene, const struct actor *actor);
/* The same, and the wait has no timeout. */
bool actor_is_stuck(const struct scene *scene, const struct actor *actor);
bool actor_is_spinning(const struct scene *scene, const struct actor *actor);
/* Its timeout is near, and has not run out before: what it does then is anyone's guess. */
bool actor_times_out_soon(const struct actor *actor);

bool actor_is_main(const struct actor *actor);
bool actor_is_idle(const struct actor *actor);
/* A compute pool's worker with nothing to do. */
bool actor_is_pooled(const struct actor *actor);
/* For one of glibc's locks, or a bare Python one. */
bool actor_waits_for_lock(const struct actor *actor);

/* Follows holders to the thread that waits for none of them. */
const struct actor *actor_root(const struct actor *waiter);

/* Whether it waits on a condition while another thread of the same library sleeps or polls. That
 * one may be making what it waits for, slowly. */
bool actor_has_pacing_colleague(const struct actor *actor);

/* Blames the actor, and after it the chain of threads that it waits for. */
void actor_blame_chain(const struct scene *scene, const struct actor *actor);

/* "a mutex", "mutex cache_lock", "the GIL". */
char *lock_label(const struct wait *wait);
