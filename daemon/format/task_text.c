#include "format/task_text.h"

#include <inttypes.h>

#include "format/paint.h"
#include "format/stack_text.h"

#define GROUPS_SHOWN 16

static void add_heading(struct text *text, const struct task_group *group, struct text_style style)
{
    AUTO_TEXT struct text names = {0};
    VEC_FOREACH(name, &group->names)
        text_format(&names, "%s\"%s\"", names.length ? ", " : "", *name);
    const char *list = string_or(names.data, "?");
    const char *who = group->count > 1 ? "the first " : "";
    if (group->count > 1)
        paint(text, style.colour, PAINT_STRONG, "%" PRIu32 " tasks (%s%s)", group->count, list,
              group->count > group->names.count ? ", ..." : "");
    else
        paint(text, style.colour, PAINT_STRONG, "Task %s", list);
    if (group->exception)
        paint(text, style.colour, PAINT_NOTE, ": ended with %s", group->exception);
    else if (group->lock_holder)
        paint(text, false, PAINT_PLAIN, ": %swants a lock that task \"%s\" holds", who,
              group->lock_holder);
    else if (group->awaited_task)
        paint(text, false, PAINT_PLAIN, ": %sawaits task \"%s\"", who, group->awaited_task);
    if (group->is_deadlocked)
        paint(text, style.colour, PAINT_ALARM, ", in a deadlock");
    text_add(text, "\n");
}

void report_tasks(struct text *text, const struct process *process, struct text_style style)
{
    uint64_t hidden = 0;
    VEC_FOREACH(group, &process->tasks) {
        if (!style.full && group >= process->tasks.items + GROUPS_SHOWN) {
            hidden += group->count;
            continue;
        }
        text_add(text, "\n");
        add_heading(text, group, style);
        report_stack(text, &group->coroutines, style, true);
    }
    if (!hidden)
        return;
    text_add(text, "\n");
    paint(text, style.colour, PAINT_FAINT, "... and %" PRIu64 " more task%s, which --full shows",
          hidden, plural(hidden));
    text_add(text, "\n");
}
