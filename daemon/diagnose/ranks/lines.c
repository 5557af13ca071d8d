#include "diagnose/ranks/lines.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "diagnose/frames.h"
#include "diagnose/look_line.h"

#define PLACES_SHOWN 4
#define MAX_RANGES 8

void others_add(others_list *others, const struct process *process, char *activity)
{
    const bool is_rank = identity_is_rank(&process->identity);
    const uint32_t number = is_rank ? strtoul(process->identity.rank, NULL, 10) : process->pid;
    struct other_processes *found = NULL;
    VEC_FOREACH(group, others)
        if (group->are_ranks == is_rank && string_equals(group->activity, activity))
            found = group;
    found = found ?: VEC_PUSH(others, (struct other_processes){.are_ranks = is_rank});
    string_replace(&found->activity, activity);
    VEC_INSERT(&found->numbers, VEC_COUNT_BEFORE(&found->numbers, each, *each <= number), number);
}

char *others_take_line(others_list *others)
{
    struct text line = {0};
    VEC_FOREACH(group, others) {
        text_separate(&line, "; ");
        text_format(&line, "%s%s ", group->are_ranks ? "rank" : "pid",
                    plural(group->numbers.count));
        text_add_ranges(&line, group->numbers.items, group->numbers.count, MAX_RANGES);
        text_format(&line, " %s", group->activity);
        free(group->activity);
        VEC_FREE(&group->numbers);
    }
    VEC_FREE(others);
    return text_take(&line);
}

void tell_rank(struct text *text, const struct rank *rank)
{
    if (rank->number == NO_RANK_NUMBER)
        text_format(text, "pid %u", rank->pid);
    else
        text_format(text, "rank %u%s%s (pid %u)", rank->number, rank->host ? " on " : "",
                    string_or(rank->host, ""), rank->pid);
}

void tell_meeting(struct text *text, struct meeting meeting)
{
    text_format(text, "%s %" PRIu64 " of group %s", string_or(meeting_name(meeting), "collective"),
                meeting.number, string_or(meeting.group->name, "?"));
}

char *rank_activity(const struct rank *rank)
{
    const bool is_on_gpu = rank->place->is_on_gpu;
    if (!rank_call(rank))
        return string_copy(is_on_gpu ? "waiting for the GPU" : NULL);
    return string_format("in %s%s", rank_call(rank), is_on_gpu ? ", waiting for the GPU" : "");
}

const struct thread *rank_thread(const struct rank *rank)
{
    const struct thread *waiting = process_find_thread(rank->process, rank->place->tid);
    const struct thread *main = process_find_thread(rank->process, rank->pid);
    const bool runs_program =
        stack_innermost_python(process_stack_of(rank->process, waiting), true) &&
        !stack_innermost_python(process_main_stack(rank->process), true);
    return waiting && (rank_call(rank) || runs_program || !main || main->state == THREAD_EXITING)
               ? waiting
               : main;
}

struct stack rank_stack(const struct rank *rank)
{
    const struct stack *stack = process_stack_of(rank->process, rank_thread(rank));
    const bool has_call = rank_call(rank) && rank->place->depth < stack->frames.count;
    return stack_from(stack, has_call ? stack->frames.items + rank->place->depth : NULL);
}

/* Without Python frames, the caller is what tells one call from another. The backward thread has
 * none of the job's code at all. */
static struct stack telling_stack(const struct rank *rank)
{
    const struct stack *main = process_main_stack(rank->process), stack = rank_stack(rank);
    if (stack_innermost_python(&stack, false))
        return stack;
    if (stack_innermost_python(main, false))
        return *main;
    return rank_call(rank) && stack.frames.count > 1 ? stack_from(&stack, stack.frames.items + 1)
                                                     : stack;
}

char *ranks_look_line(const rank_list *ranks, const struct rank *odd, const struct stack *behind)
{
    const struct stack own = telling_stack(odd);
    AUTO_FREE char *own_line = stack_script_line(&own);
    others_list places = {0};
    VEC_FOREACH(rank, ranks) {
        const struct stack stack = telling_stack(*rank);
        AUTO_FREE char *line = *rank == odd ? NULL : stack_script_line(&stack);
        if (line && !string_equals(line, own_line) && places.count < PLACES_SHOWN)
            others_add(&places, (*rank)->process, string_format("at %s", line));
    }
    char *const parts[] = {stack_look_from_script(&own), behind ? stack_look(behind) : NULL,
                           others_take_line(&places)};
    struct text look = {0};
    ARRAY_FOREACH(part, parts) {
        if (*part) {
            text_separate(&look, "; ");
            text_add(&look, *part);
        }
        free(*part);
    }
    return text_take(&look);
}

char *ranks_others_line(const rank_list *ranks, const struct rank *odd)
{
    others_list others = {0};
    VEC_FOREACH(rank, ranks)
        if (*rank != odd)
            others_add(&others, (*rank)->process,
                       rank_activity(*rank) ?: string_copy("in no collective"));
    return others_take_line(&others);
}
