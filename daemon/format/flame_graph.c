#include "format/flame_graph.h"

#include "base/alloc.h"
#include "base/hash.h"

#define SMALLEST_WIDTH 1200
#define SMALLEST_COLUMN 400
#define MARGIN 10
#define ROW_HEIGHT 17
#define HEADING_ROWS 4
#define CHARACTER_WIDTH 7.3
#define THINNEST_BOX 0.4

/* The last frame of a stack whose time went to a wait. */
static const struct {
    const char *label, *colour;
} waits[USE_COUNT] = {
    [USE_INPUT] = {"[input]", "#7fc8a9"},
    [USE_RANKS] = {"[other ranks]", "#8ab6e8"},
    [USE_GPU] = {"[GPU]", "#b5a0e0"},
    [USE_GIL] = {"[GIL]", "#e8a0c8"},
    [USE_GARBAGE] = {"[garbage collection]", "#d8d070"},
    [USE_CPU_QUEUE] = {"[waiting for a CPU]", "#c0c0c0"},
};

/* By path, with the separator before every other byte, so that a frame's callees stay together. */
static int compare_stacks(const void *left, const void *right)
{
    const char *a = ((const struct time_spent *)left)->path,
               *b = ((const struct time_spent *)right)->path;
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return COMPARE(*a == PATH_SEPARATOR ? 1 : (uint8_t)*a, *b == PATH_SEPARATOR ? 1 : (uint8_t)*b);
}

static time_spent_list whole_stacks(const struct process_profile *process)
{
    AUTO_FREE char *name = process_profile_label(process);
    time_spent_list stacks = {0};
    for (char *at = name; (at = strchr(at, PATH_SEPARATOR));)
        *at = ',';
    VEC_FOREACH(stack, &process->stacks) {
        const char *path = string_or(stack->path, "");
        VEC_PUSH(&stacks,
                 (struct time_spent){string_format("%s;%s%s%s", name, *path ? path : "rarer stacks",
                                                   stack->use ? ";" : "",
                                                   string_or(waits[stack->use].label, "")),
                                     stack->use, stack->samples});
    }
    VEC_SORT(&stacks, compare_stacks);
    return stacks;
}

void flame_graph_fold(struct text *text, const struct profile *profile)
{
    VEC_FOREACH(process, &profile->processes) {
        AUTO(time_spent_clear) time_spent_list stacks = whole_stacks(process);
        VEC_FOREACH(stack, &stacks)
            text_format(text, "%s %u\n", stack->path, stack->samples);
    }
}

/* XML also forbids the last two characters of the basic plane. */
static void add_escaped(struct text *svg, const char *string)
{
    AUTO_FREE char *printable = string_printable(string);
    for (const char *at = printable; at && *at; at++) {
        if (string_starts_with(at, "\xef\xbf\xbe") || string_starts_with(at, "\xef\xbf\xbf"))
            at += 2;
        else if (strchr("<>&\"", *at))
            text_format(svg, "&#%d;", *at);
        else
            text_append(svg, at, 1);
    }
}

struct drawing {
    struct text boxes;
    double sample_width;
    uint64_t samples; /* that are all of one thread's time */
    size_t rows;
};

/* A frame takes the colour of a wait that has all of its time. Others are orange under Python. */
static void add_colour(struct text *svg, const char *name, enum time_use use)
{
    const unsigned shade = hash_string(HASH_START, name) % 12;
    if (use)
        text_add(svg, waits[use].colour);
    else
        text_format(svg, "hsl(%u,85%%,%u%%)", (strstr(name, ".py:") ? 24 : 2) + shade,
                    68 + shade / 2);
}

static void draw_box(struct drawing *drawing, const char *name, enum time_use use, uint64_t samples,
                     double x, size_t row)
{
    struct text *svg = &drawing->boxes;
    const double width = (double)samples * drawing->sample_width;
    const size_t y = (HEADING_ROWS + row) * ROW_HEIGHT,
                 room = (size_t)(MAX(width - 6, 0) / CHARACTER_WIDTH);
    drawing->rows = MAX(drawing->rows, row + 1);
    text_add(svg, "<g><title>");
    add_escaped(svg, name);
    if (row)
        text_format(svg, ": %.1f%% of the time",
                    100.0 * (double)samples / (double)drawing->samples);
    text_format(svg, "</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"", x,
                y, width, ROW_HEIGHT - 1);
    if (row < 2)
        text_add(svg, "#e4e4e4");
    else
        add_colour(svg, name, use);
    text_add(svg, "\"/>");
    if (room > strlen("...")) {
        AUTO_FREE char *label = string_shorten(name, room);
        text_format(svg, "<text x=\"%.1f\" y=\"%zu\">", x + 3, y + ROW_HEIGHT - 5);
        add_escaped(svg, label);
        text_add(svg, "</text>");
    }
    text_add(svg, "</g>\n");
}

/* The stacks are the same up to `start`. */
static void draw_callees(struct drawing *drawing, const struct time_spent *stack,
                         const struct time_spent *end, size_t start, double x, size_t row)
{
    while (stack < end) {
        const struct time_spent *first = stack;
        const bool has_ended = start && !first->path[start - 1];
        const size_t length =
            has_ended ? 0 : strchrnul(first->path + start, PATH_SEPARATOR) - first->path;
        enum time_use use = first->use;
        uint64_t samples = 0;
        do {
            samples += stack->samples;
            use = stack->use == use ? use : USE_OWN;
            stack++;
        } while (!has_ended && stack < end && strncmp(stack->path, first->path, length) == 0 &&
                 (!stack->path[length] || stack->path[length] == PATH_SEPARATOR));
        if (!has_ended && (double)samples * drawing->sample_width >= THINNEST_BOX) {
            AUTO_FREE char *name = string_copy_n(first->path + start, length - start);
            draw_box(drawing, name, use, samples, x, row);
            draw_callees(drawing, first, stack, length + 1, x, row + 1);
        }
        x += (double)samples * drawing->sample_width;
    }
}

static void add_heading(struct text *svg, size_t row, const char *line)
{
    text_format(svg, "<text x=\"%d\" y=\"%zu\"%s>", MARGIN, row * ROW_HEIGHT,
                row == 1 ? " font-weight=\"bold\"" : "");
    add_escaped(svg, line);
    text_add(svg, "</text>\n");
}

void flame_graph_draw(struct text *svg, const struct profile *profile)
{
    const size_t count = MAX(profile->processes.count, 1),
                 column = MAX(SMALLEST_WIDTH / count, SMALLEST_COLUMN);
    struct drawing drawing = {0};
    VEC_FOREACH(process, &profile->processes) {
        AUTO(time_spent_clear) time_spent_list stacks = whole_stacks(process);
        drawing.samples = MAX(process->samples, 1);
        drawing.sample_width =
            (double)(column - MARGIN) / (double)MAX(time_spent_total(&stacks), 1);
        if (stacks.count)
            draw_callees(&drawing, stacks.items, VEC_END(&stacks), 0,
                         (double)(MARGIN + (process - profile->processes.items) * column), 0);
    }
    text_format(svg,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" "
                "font-family=\"monospace\" font-size=\"12\">\n"
                "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                count * column + MARGIN, (HEADING_ROWS + drawing.rows) * ROW_HEIGHT + MARGIN);
    add_heading(svg, 1, profile->why);
    add_heading(svg, 2, profile->others);
    add_heading(svg, 3,
                "Callers are above, and width is time by the wall clock. Point at a box for its "
                "whole name.");
    text_format(svg, "%s</svg>\n", string_or(drawing.boxes.data, ""));
    text_clear(&drawing.boxes);
}
