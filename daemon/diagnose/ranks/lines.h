/* Ranks and processes in words, with those that do the same folded. */
#pragma once

#include "base/text.h"
#include "diagnose/ranks/standings.h"

struct other_processes {
    char *activity;
    bool are_ranks;
    VEC(uint32_t) numbers; /* ranks or pids, sorted */
};

typedef VEC(struct other_processes) others_list;

/* Takes `activity`, which follows the numbers: "in all_reduce". */
void others_add(others_list *others, const struct process *process, char *activity);

/* "ranks 0, 2-7 in all_reduce; pid 10 idle", or NULL. Empties the list. */
char *others_take_line(others_list *others);

/* "rank 1 (pid 12)", "rank 1 on gpu07 (pid 12)" or "pid 12". */
void tell_rank(struct text *text, const struct rank *rank);

/* "all_reduce 21 of group 0" */
void tell_meeting(struct text *text, struct meeting meeting);

/* "in all_reduce, waiting for the GPU"; NULL if it waits for neither. */
char *rank_activity(const struct rank *rank);

/* The rest is for ranks that have their process. */

/* The one that waits for other ranks, or else the one that runs the program. */
const struct thread *rank_thread(const struct rank *rank);

/* A view from its call outwards, since where it spins inside differs from one look to the next. */
struct stack rank_stack(const struct rank *rank);

/* The place of `odd` in the job's code, then that of the thread which it waits for, if `behind` is
 * given, and then those of the others that are elsewhere. */
char *ranks_look_line(const rank_list *ranks, const struct rank *odd, const struct stack *behind);

/* What all but `odd` do. */
char *ranks_others_line(const rank_list *ranks, const struct rank *odd);
