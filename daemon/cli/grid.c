#include "cli/grid.h"

#include "base/alloc.h"
#include "cli/cli.h"
#include "format/paint.h"

#define OUTPUT_CHUNK (64 * KIB)
#define GAP 2

void grid_add(struct grid *grid, const char *value)
{
    size_t *width = &grid->widths[grid->cells.count % grid->columns];
    const size_t length = strlen(*VEC_PUSH(&grid->cells, string_copy(string_or(value, "-"))));
    *width = MAX(*width, length);
}

int grid_print(struct grid *grid, size_t colour_column)
{
    AUTO(string_list_clear) string_list cells = TAKE(grid->cells);
    const bool colour = cli_wants_colour(STDOUT_FILENO);
    AUTO_TEXT struct text text = {0};
    for (size_t i = 0; i < cells.count; i++) {
        const size_t column = i % grid->columns;
        const char *cell = cells.items[i];
        if (column == colour_column && string_equals(cell, "alarm"))
            paint(&text, colour, PAINT_ALARM, "%s", cell);
        else
            text_add(&text, cell);
        if (column + 1 < grid->columns) {
            text_format(&text, "%*s", (int)(grid->widths[column] + GAP - strlen(cell)), "");
            continue;
        }
        text_add(&text, "\n");
        if (text.length < OUTPUT_CHUNK)
            continue;
        if (cli_print(text.data) != EXIT_SUCCESS)
            return EXIT_FAILURE;
        text_clear(&text);
    }
    return cli_print(text.data);
}

void grid_clear(struct grid *grid)
{
    string_list_clear(&grid->cells);
}
