/* The node with one row for each job. */
#pragma once

#include "model/node.h"

/* Gives `folded` only the time and the rows. A job's row is that of the process to look
 * at first, with the totals, the ranks and the GPUs of them all. Other processes keep theirs. */
void job_rows_fold(const struct node *node, struct node *folded);
