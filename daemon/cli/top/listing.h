/* Which rows are listed, and in what order. */
#pragma once

#include "cli/top/columns.h"

struct arrangement {
    enum column_id sort;
    bool is_reversed, is_tree, is_by_process;
    struct text filter;
};

struct entry {
    const struct node_row *row;
    struct cell cells[COLUMN_COUNT];
    char *branch; /* what the tree puts before the command */
};

typedef VEC(struct entry) entry_list;

/* A tree and a filter are about processes too. */
static inline bool arrangement_is_by_job(const struct arrangement *arrangement)
{
    return !arrangement->is_by_process && !arrangement->is_tree && !arrangement->filter.length;
}

/* The entries point into `node`. */
void listing_fill(entry_list *entries, const struct node *node, const struct activities *activities,
                  const struct arrangement *arrangement);
void listing_clear(entry_list *entries);
