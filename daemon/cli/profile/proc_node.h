/* The node's processes and their ranks from procfs, for a user who has no service to ask. */
#pragma once

#include "model/node.h"

/* Programs that only start others, or pass their output on. */
#define WRAPPERS "sh|bash|dash|zsh|timeout|time|sudo|env|uv|srun|slurm_script|sleep|tee|cat"

/* Fills in only the rows: the caller's own, or all for root. */
void proc_node_read(struct node *node);
