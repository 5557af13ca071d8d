/* Cells in columns that are as wide as they need to be. */
#pragma once

#include "base/text.h"
#include "base/vec.h"

#define MAX_GRID_COLUMNS 12

struct grid {
    size_t columns;
    string_list cells; /* row by row */
    size_t widths[MAX_GRID_COLUMNS];
};

/* Copies a printable value; NULL shows as "-". */
void grid_add(struct grid *grid, const char *value);

/* Prints the rows and forgets them, but keeps the widths for later ones. A row with the cell
 * "alarm" in `colour_column` has it painted. Returns the exit status. */
int grid_print(struct grid *grid, size_t colour_column);

void grid_clear(struct grid *grid);
