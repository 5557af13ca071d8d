#include "diagnose/others.h"

#include "base/alloc.h"
#include "base/text.h"

#define MAX_RANGES 8

void others_clear(struct others *others)
{
    VEC_FOREACH(group, &others->groups) {
        free(group->activity);
        VEC_FREE(&group->pids);
    }
    VEC_FREE(&others->groups);
}

void others_add(struct others *others, const struct process *process, char *activity)
{
    struct other_processes *found = NULL;
    VEC_FOREACH(group, &others->groups)
        if (string_equals(group->activity, activity))
            found = group;
    found = found ?: VEC_PUSH(&others->groups, (struct other_processes){0});
    string_replace(&found->activity, activity);
    size_t place = found->pids.count;
    while (place > 0 && found->pids.items[place - 1] > process->pid)
        place--;
    VEC_INSERT(&found->pids, place, process->pid);
}

char *others_line(const struct others *others)
{
    struct text line = {0};
    VEC_FOREACH(group, &others->groups) {
        text_separate(&line, "; ");
        text_format(&line, "pid%s ", plural(group->pids.count));
        text_add_ranges(&line, group->pids.items, group->pids.count, MAX_RANGES);
        text_format(&line, " %s", group->activity);
    }
    return text_take(&line);
}

char *process_label(const struct process *process)
{
    return string_format("pid %u", process->pid);
}
