/* Where a rank is, by its stacks: in a collective, waiting for its GPU, or on its way out. */
#pragma once

#include "diagnose/stack_patterns.h"
#include "model/process.h"

/* Replaces `place`. The process must outlive the matcher. */
void rank_place_find(const struct process *process, struct stack_matcher *matcher,
                     struct rank_place *place);

/* "all_reduce" or "MPI_Barrier", for a stack with these matches; NULL if it is in no collective. */
char *collective_name(const struct pattern_match matches[ROLE_COUNT]);
