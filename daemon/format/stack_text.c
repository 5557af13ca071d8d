#include "format/stack_text.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "format/fold.h"
#include "format/frame_name.h"
#include "format/paint.h"

#define BRIEF_HEAD_LINES 28
#define BRIEF_TAIL_LINES 10
/* A longer name pushes its own module to the right, not everyone's. */
#define MAX_NAME_COLUMN 48

struct layout {
    const struct stack *stack;
    struct folded_stack folded;
    struct text_style style;
    size_t gap_start, gap_end; /* the runs that are left out */
    int number_width, name_width;
};

static size_t lines_of(const struct frame_run *run)
{
    return run->period + (run->repeats > 1);
}

static void choose_gap(struct layout *layout)
{
    const struct frame_run *runs = layout->folded.runs.items;
    size_t start = 0, end = layout->folded.runs.count;
    for (size_t lines = 0; start < end && lines < BRIEF_HEAD_LINES;)
        lines += lines_of(&runs[start++]);
    for (size_t lines = 0; start < end && lines < BRIEF_TAIL_LINES;)
        lines += lines_of(&runs[--end]);
    if (end - start > 2) {
        layout->gap_start = start;
        layout->gap_end = end;
    }
}

static bool is_in_gap(const struct layout *layout, size_t run)
{
    return run >= layout->gap_start && run < layout->gap_end;
}

static char *name_of(const struct frame *frame, struct text_style style)
{
    char *name = style.full ? string_copy(frame->function) : frame_short_name(frame);
    return name ? name : string_copy("??");
}

static void measure_columns(struct layout *layout)
{
    layout->number_width = 1;
    for (size_t last = layout->stack->frames.count - 1; last >= 10; last /= 10)
        layout->number_width++;
    for (size_t i = 0; i < layout->folded.runs.count; i++) {
        const struct frame_run *run = &layout->folded.runs.items[i];
        for (size_t j = 0; j < run->period && !is_in_gap(layout, i); j++) {
            const struct frame *frame = layout->folded.visible.items[run->start + j];
            AUTO_FREE char *name = name_of(frame, layout->style);
            if (frame->language != LANGUAGE_PYTHON && strlen(name) <= MAX_NAME_COLUMN)
                layout->name_width = MAX(layout->name_width, (int)strlen(name));
        }
    }
}

static const char *shown_path(const char *path, struct text_style style)
{
    return style.full ? path : path_base_name(path);
}

static void add_source(struct text *text, const struct frame *frame, struct text_style style)
{
    text_add(text, shown_path(frame->file, style));
    if (frame->line)
        text_format(text, ":%" PRIu32, frame->line);
}

static void add_module(struct text *text, const struct frame *frame, struct text_style style)
{
    if (frame->language == LANGUAGE_KERNEL) {
        text_add(text, "[kernel]");
    } else if (!frame->module) {
        text_format(text, "0x%" PRIx64, frame->offset);
    } else {
        text_add(text, shown_path(frame->module, style));
        if (style.full || !frame->function)
            text_format(text, "+0x%" PRIx64, frame->offset);
    }
}

static void add_python_frame(struct text *text, const struct layout *layout,
                             const struct frame *frame)
{
    AUTO_FREE char *name = name_of(frame, layout->style);
    AUTO_TEXT struct text source = {0};
    if (frame->file) {
        text_add(&source, " (");
        add_source(&source, frame, layout->style);
        text_add(&source, ")");
    }
    paint(text, layout->style.colour, PAINT_PYTHON, "%s%s", name, string_or(source.data, ""));
}

static void add_compiled_frame(struct text *text, const struct layout *layout,
                               const struct frame *frame)
{
    AUTO_FREE char *name = name_of(frame, layout->style);
    AUTO_TEXT struct text place = {0};
    add_module(&place, frame, layout->style);
    if (frame->file) {
        text_add(&place, "  ");
        add_source(&place, frame, layout->style);
    }
    if (frame->inlined)
        text_add(&place, "  [inlined]");
    if (layout->style.full && frame->build_id)
        text_format(&place, "  build id %s", frame->build_id);
    paint(text, false, PAINT_PLAIN, "%-*s  ", layout->name_width, name);
    paint(text, layout->style.colour, PAINT_FAINT, "%s", place.data);
    if (frame->signal_frame)
        paint(text, layout->style.colour, PAINT_NOTE, "  [signal handler called]");
}

/* Frames keep their numbers whatever is hidden, so that every view of a stack agrees. */
static size_t number_of(const struct layout *layout, size_t visible_index)
{
    return layout->folded.visible.items[visible_index] - layout->stack->frames.items;
}

static void add_run(struct text *text, const struct layout *layout, const struct frame_run *run)
{
    const bool colour = layout->style.colour;
    for (size_t i = run->start; i < run->start + run->period; i++) {
        const struct frame *frame = layout->folded.visible.items[i];
        paint(text, colour, PAINT_FAINT, "  #%-*zu ", layout->number_width, number_of(layout, i));
        if (frame->language == LANGUAGE_PYTHON)
            add_python_frame(text, layout, frame);
        else
            add_compiled_frame(text, layout, frame);
        text_add(text, "\n");
        VEC_FOREACH(variable, &frame->locals) {
            paint(text, false, PAINT_PLAIN, "%*s%s = %s", layout->number_width + 6, "",
                  string_or(variable->name, "?"), string_or(variable->value, "?"));
            text_add(text, "\n");
        }
    }
    const size_t more = run->repeats - 1;
    if (!more)
        return;
    if (run->period == 1)
        paint(text, colour, PAINT_FAINT, "  ... the frame above repeats %zu more times", more);
    else
        paint(text, colour, PAINT_FAINT, "  ... the %zu frames above repeat %zu more time%s",
              run->period, more, plural(more));
    text_add(text, "\n");
}

static void add_gap(struct text *text, const struct layout *layout)
{
    const struct frame_run *runs = layout->folded.runs.items;
    paint(text, layout->style.colour, PAINT_FAINT, "  ... frames #%zu to #%zu left out",
          number_of(layout, runs[layout->gap_start].start),
          number_of(layout, runs[layout->gap_end].start) - 1);
    text_add(text, "\n");
}

static void add_frames(struct text *text, const struct stack *stack, struct text_style style,
                       bool is_brief)
{
    struct layout layout = {
        .stack = stack, .folded = fold_stack(stack, style.full), .style = style};
    if (is_brief && !style.full)
        choose_gap(&layout);
    measure_columns(&layout);
    for (size_t i = 0; i < layout.folded.runs.count; i++) {
        if (!is_in_gap(&layout, i))
            add_run(text, &layout, &layout.folded.runs.items[i]);
        else if (i == layout.gap_start)
            add_gap(text, &layout);
    }
    folded_stack_clear(&layout.folded);
}

void report_stack(struct text *text, const struct stack *stack, struct text_style style,
                  bool is_brief)
{
    if (stack->frames.count) {
        add_frames(text, stack, style, is_brief);
        if (!stack->cut)
            return;
        paint(text, style.colour, PAINT_NOTE, "  ... stack cut here: %s", stack->cut);
    } else if (stack->cut) {
        paint(text, style.colour, PAINT_NOTE, "  no stack: %s", stack->cut);
    } else {
        paint(text, style.colour, PAINT_FAINT, "  no stack");
    }
    text_add(text, "\n");
}
