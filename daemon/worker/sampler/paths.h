/* From a sampled stack to what its time was spent on, and where. */
#pragma once

#include "diagnose/stack_patterns.h"
#include "model/timeline.h"

struct path_maker {
    const struct stack_patterns *rules;
    const char *program; /* whose native code is the job's own; NULL under Python */
    bool has_gpu;
    VEC(struct known_function) functions; /* by key */
};

void path_maker_clear(struct path_maker *maker);

/* The use is USE_OWN unless a rule knows better. Native frames change only the use, and not the
 * path, of a stack that has Python frames. */
struct time_spent path_of_place(struct path_maker *maker, const struct stack *stack);

/* All but the plumbing. */
char *path_of_stack(struct path_maker *maker, const char *thread, const struct stack *stack);
