#include "format/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "base/duration.h"
#include "format/heading.h"
#include "format/paint.h"
#include "format/stack_text.h"
#include "format/task_text.h"

#define MAX_COMMAND_BYTES 72
#define SUMMARY_STACKS 4
#define SUMMARY_ITEMS 5 /* of each list: failed loads, lines of stderr, remarks */

char *report_short_command(const struct process *process)
{
    const char *command = process->command;
    if (!command || !*command)
        command = string_or(process->comm, string_or(process->exe, "unknown program"));
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    AUTO_FREE char *printable = string_printable(slash && slash[1] ? slash + 1 : command);
    return string_shorten(printable, MAX_COMMAND_BYTES);
}

struct time_text report_time(uint64_t time_us, bool with_zone)
{
    struct time_text result = {"?"};
    const time_t seconds = time_us / SECOND;
    struct tm local;
    if (localtime_r(&seconds, &local))
        strftime(result.text, sizeof(result.text), with_zone ? "%F %T %Z" : "%F %T", &local);
    return result;
}

void report_labelled(struct text *text, struct text_style style, const char *label,
                     const char *value)
{
    if (!value || !*value)
        return;
    paint(text, style.colour, PAINT_STRONG, "%-7s", label);
    paint(text, false, PAINT_PLAIN, " %s", value);
    text_add(text, "\n");
}

static void add_verdict(struct text *text, const struct incident *incident)
{
    static const char *const titles[] = {
        [INCIDENT_HANG] = "HANG",           [INCIDENT_CRASH] = "CRASH",
        [INCIDENT_KILL] = "KILL",           [INCIDENT_LOAD_FAILURE] = "LOAD FAILURE",
        [INCIDENT_GPU_ERROR] = "GPU ERROR", [INCIDENT_RECOVERED] = "RECOVERED",
        [INCIDENT_ENDED] = "ENDED",         [INCIDENT_NODE_ERROR] = "NODE ERROR",
        [INCIDENT_EXCEPTION] = "EXCEPTION", [INCIDENT_EXIT] = "EXIT",
        [INCIDENT_SLOW] = "SLOW",
    };
    const char *signal = incident_subject(incident)->signal.name;
    text_add(text, titles[incident->kind]);
    if (incident->kind == INCIDENT_HANG)
        text_format(text, " (%s)", confidence_names[incident->confidence]);
    else if (signal && (incident->kind == INCIDENT_CRASH || incident->kind == INCIDENT_KILL))
        text_format(text, " (%s)", signal);
    else if (incident->kind == INCIDENT_EXIT && incident_subject(incident)->exit.status)
        text_format(text, " (status %" PRIu32 ")", incident_subject(incident)->exit.status);
    if (incident->duration_ms)
        text_format(text, " %s %s", incident_closes_hang(incident) ? "after" : "for",
                    duration_format(incident->duration_ms * MILLISECOND).text);
}

static void add_job(struct text *text, const struct identity *identity)
{
    if (identity->job)
        paint(text, false, PAINT_PLAIN, ", job %s", identity_job_label(identity));
    if (identity->rank)
        paint(text, false, PAINT_PLAIN, "%s rank %s", identity->job ? "" : ",", identity->rank);
}

static void add_placement(struct text *text, const struct identity *identity,
                          struct text_style style)
{
    const struct {
        const char *label, *value;
    } parts[] = {
        {"user", identity->user}, {"job", identity_job_label(identity)},
        {"step", identity->step}, {identity->is_helper ? "helper of rank" : "rank", identity->rank},
        {"pod", identity->pod},   {"container", identity->container},
        {"unit", identity->unit},
    };
    AUTO_TEXT struct text line = {0};
    ARRAY_FOREACH(part, parts)
        if (part->value)
            text_format(&line, "%s%s %s", line.length ? ", " : "", part->label, part->value);
    VEC_FOREACH(gpu, &identity->gpus) {
        AUTO_FREE char *name = gpu_name(gpu);
        text_format(&line, "%sGPU %s", line.length ? ", " : "", name);
    }
    if (!line.length)
        return;
    paint(text, style.colour, PAINT_FAINT, "  %s", line.data);
    text_add(text, "\n");
}

static void add_first_line(struct text *text, const struct incident *incident,
                           struct text_style style)
{
    AUTO_TEXT struct text verdict = {0};
    add_verdict(&verdict, incident);
    paint(text, style.colour, incident_is_alarm(incident) ? PAINT_ALARM : PAINT_NOTE, "%s",
          verdict.data);
    if (incident->processes.count) {
        const struct process *subject = incident_subject(incident);
        AUTO_FREE char *command = report_short_command(subject);
        text_format(text, ": %s, pid %" PRIu32, command, subject->pid);
        add_job(text, &subject->identity);
    } else if (incident_fault(incident)) {
        paint(text, false, PAINT_PLAIN, ": %s",
              string_or(device_fault_name(incident_fault(incident)), "unknown device"));
    }
    if (incident->repeats > 1)
        text_format(text, ", %" PRIu32 " times", incident->repeats);
    text_add(text, "\n");
}

static void add_gpu_time(struct text *text, const struct incident *incident,
                         struct text_style style)
{
    if (!incident->gpu_seconds)
        return;
    AUTO_FREE char *lost = string_format("%s of GPU time, on %" PRIu32 " GPU%s of this node",
                                         duration_format(incident->gpu_seconds * SECOND).text,
                                         incident->gpu_count, plural(incident->gpu_count));
    report_labelled(text, style, "Lost:", lost);
}

static void add_five_lines(struct text *text, const struct incident *incident,
                           struct text_style style)
{
    AUTO_TEXT struct text next = {0};
    text_add(&next, string_or(incident->next, ""));
    if (style.is_stored && incident->id) {
        text_separate(&next, string_ends_with(next.data, ".") ? " " : ". ");
        text_format(&next, "mlmon show %.*s", SHORT_ID_LENGTH, incident->hang_id ?: incident->id);
    }
    add_first_line(text, incident, style);
    report_labelled(text, style, "Why:", incident->why);
    report_labelled(text, style, "Look:", incident->look);
    report_labelled(text, style, "Others:", incident->others);
    add_gpu_time(text, incident, style);
    report_labelled(text, style, "Next:", next.data);
}

static void add_overflow(struct text *text, struct text_style style, size_t count, size_t limit,
                         const char *noun)
{
    if (count <= limit)
        return;
    paint(text, style.colour, PAINT_FAINT, "... and %zu more %s%s", count - limit, noun,
          plural(count - limit));
    text_add(text, "\n");
}

static void add_list(struct text *text, struct text_style style, const char *label,
                     const string_list *items)
{
    AUTO_TEXT struct text line = {0};
    VEC_FOREACH(item, items) {
        text_separate(&line, ", ");
        text_add(&line, *item);
    }
    report_labelled(text, style, label, line.data);
}

static void add_failed_loads(struct text *text, const struct process *process,
                             struct text_style style, size_t limit, size_t with_folders)
{
    for (size_t i = 0; i < MIN(process->failed_loads.count, limit); i++) {
        const struct failed_load *load = &process->failed_loads.items[i];
        AUTO_TEXT struct text line = {0};
        text_format(&line, "%s (", string_or(load->library, "a library"));
        if (load->count > 1)
            text_format(&line, "%" PRIu32 " times, last ", load->count);
        text_format(&line, "%s earlier)", duration_format(load->age_ms * MILLISECOND).text);
        if (load->reason)
            text_format(&line, ": %s", load->reason);
        report_labelled(text, style, "Failed load:", line.data);
        if (i < with_folders)
            add_list(text, style, "Searched:", &load->searched);
    }
    add_overflow(text, style, process->failed_loads.count, limit, "failed load");
}

static void add_duplicate_runtimes(struct text *text, const struct process *process,
                                   struct text_style style)
{
    VEC_FOREACH(runtime, &process->duplicate_runtimes)
        add_list(text, style, "Copies:", &runtime->paths);
}

static void add_stderr(struct text *text, const struct process *process, struct text_style style,
                       size_t limit)
{
    const string_list *lines = &process->stderr_tail;
    for (size_t i = lines->count - MIN(lines->count, limit); i < lines->count; i++)
        report_labelled(text, style, "Stderr:", lines->items[i]);
}

static void add_remarks(struct text *text, const string_list *remarks, struct text_style style,
                        size_t limit)
{
    for (size_t i = 0; i < MIN(remarks->count, limit); i++)
        report_labelled(text, style, "Note:", remarks->items[i]);
    add_overflow(text, style, remarks->count, limit, "note");
}

static void add_group(struct text *text, const struct thread_group *group, struct text_style style,
                      bool with_pid, bool is_brief)
{
    text_add(text, "\n");
    report_heading(text, group, style, with_pid);
    report_stack(text, process_stack_of(group->process, group->threads.items[0]), style, is_brief);
}

static void add_culprits(struct text *text, const struct incident *incident,
                         struct text_style style)
{
    AUTO(groups_clear) group_list groups = {0};
    VEC_FOREACH(process, &incident->processes)
        if (incident_blames(incident, process))
            groups_add(&groups, process, incident);
    size_t count = 0;
    VEC_FOREACH(group, &groups)
        if (group->culprit_rank != NOT_A_CULPRIT && count++ < SUMMARY_STACKS)
            add_group(text, group, style, group->process != incident_subject(incident), true);
    add_overflow(text, style, count, SUMMARY_STACKS, "stack");
}

static void add_causes(struct text *text, const struct process *process, struct text_style style,
                       bool is_brief)
{
    /* The first is the main thread's stack, unless the process went on to exit. */
    for (size_t i = process->exit.tid ? 0 : 1; i < process->exceptions.count; i++) {
        const struct python_exception *exception = &process->exceptions.items[i];
        text_add(text, "\n");
        paint(text, style.colour, PAINT_STRONG,
              !i                    ? "Printed:"
              : exception->is_cause ? "Caused by:"
                                    : "While handling:");
        paint(text, false, PAINT_PLAIN, " %s%s%s", string_or(exception->type, "an exception"),
              exception->message ? ": " : "", string_or(exception->message, ""));
        text_add(text, "\n");
        report_stack(text, &exception->traceback, style, is_brief);
    }
}

static void add_last_minutes(struct text *text, const struct incident *incident,
                             struct text_style style)
{
    report_labelled(text, style, "Before:", incident->before);
    report_labelled(text, style, "Memory:", incident->memory);
}

void report_summary(struct text *text, const struct incident *incident, struct text_style style)
{
    add_five_lines(text, incident, style);
    add_culprits(text, incident, style);
    add_causes(text, incident_subject(incident), style, true);

    AUTO_TEXT struct text footer = {0};
    add_last_minutes(&footer, incident, style);
    add_failed_loads(&footer, incident_subject(incident), style, SUMMARY_ITEMS,
                     incident->kind == INCIDENT_LOAD_FAILURE);
    add_duplicate_runtimes(&footer, incident_subject(incident), style);
    add_stderr(&footer, incident_subject(incident), style, SUMMARY_ITEMS);
    add_remarks(&footer, &incident->remarks, style, SUMMARY_ITEMS);
    add_remarks(&footer, &incident_subject(incident)->remarks, style, SUMMARY_ITEMS);
    if (footer.length)
        text_format(text, "\n%s", footer.data);
    text->data[--text->length] = '\0';
}

static void add_rank_groups(struct text *text, const struct process *process,
                            struct text_style style)
{
    VEC_FOREACH(group, &process->groups) {
        AUTO_TEXT struct text line = {0};
        text_format(&line, "%s (%s), ", string_or(group->name, "?"),
                    string_or(group->backend, "?"));
        if (group->members)
            text_format(&line, "ranks %s", group->members);
        else if (group->size)
            text_format(&line, "%" PRIu32 " ranks", group->size);
        else
            text_add(&line, "of unknown ranks");
        if (group->has_completed)
            text_format(&line, ": %" PRIu64 " collective%s enqueued, %" PRIu64 " completed",
                        group->enqueued, plural(group->enqueued), group->completed);
        else if (group->launches)
            text_format(&line, ": launched %s", group->launches);
        const struct collective *call =
            rank_group_find(group, group->completed + rank_group_is_unfinished(group));
        if (call)
            text_format(&line, "; %s %s", rank_group_is_unfinished(group) ? "waits for" : "last",
                        call->name);
        if (call && call->caller)
            text_format(&line, " from %s", call->caller);
        if (group->transfer_age_us)
            text_add(&line, "; a send or a receive has not finished");
        if (group->has_timed_out)
            text_add(&line, "; it has timed out");
        report_labelled(text, style, "Group:", line.data);
    }
}

static void add_process(struct text *text, const struct process *process,
                        const struct incident *incident, struct text_style style)
{
    AUTO_FREE char *command = report_short_command(process);
    paint(text, style.colour, PAINT_STRONG, "Process %" PRIu32 ":", process->pid);
    paint(text, false, PAINT_PLAIN, " %s",
          process->command && *process->command ? process->command : command);
    text_add(text, "\n");
    paint(text, style.colour, PAINT_FAINT,
          "  %s, uid %" PRIu32 ", parent %" PRIu32 ", %zu thread%s%s",
          string_or(process->exe, "unknown executable"), process->uid, process->parent_pid,
          process->threads.count, plural(process->threads.count),
          style.is_python_only ? " in Python" : "");
    text_add(text, "\n");
    add_placement(text, &process->identity, style);
    add_rank_groups(text, process, style);
    if (process->exceptions.count)
        VEC_FOREACH(line, &process->exceptions.items->lines)
            report_labelled(text, style, "Error:", *line);
    add_failed_loads(text, process, style, SIZE_MAX, SIZE_MAX);
    report_labelled(text, style, "Unseen loads:", process->unseen_loads);
    add_duplicate_runtimes(text, process, style);
    add_stderr(text, process, style, SIZE_MAX);
    add_remarks(text, &process->remarks, style, SIZE_MAX);

    AUTO(groups_clear) group_list groups = {0};
    groups_add(&groups, process, incident);
    VEC_FOREACH(group, &groups)
        add_group(text, group, style, false, false);
    report_tasks(text, process, style);
    add_causes(text, process, style, false);
}

static void add_identity(struct text *text, const struct incident *incident,
                         struct text_style style)
{
    AUTO_TEXT struct text cause = {0};
    text_format(&cause, "%s (%s)", string_or(incident->cause, "unknown"),
                confidence_names[incident->confidence]);
    if (incident->fingerprint)
        text_format(&cause, ", fingerprint %s", incident->fingerprint);
    report_labelled(text, style, "Id:", incident->id);
    report_labelled(text, style, "Ends:", incident->hang_id);
    if (incident->time_us)
        report_labelled(text, style, "Time:", report_time(incident->time_us, true).text);
    report_labelled(text, style, "Host:", incident->host);
    report_labelled(text, style, "Cause:", cause.data);
    VEC_FOREACH(label, &incident->merged)
        report_labelled(text, style, "Also:", *label);
}

void report_incident(struct text *text, const struct incident *incident, struct text_style style)
{
    add_five_lines(text, incident, style);
    text_add(text, "\n");
    add_last_minutes(text, incident, style);
    add_identity(text, incident, style);
    add_remarks(text, &incident->remarks, style, SIZE_MAX);
    VEC_FOREACH(process, &incident->processes) {
        text_add(text, "\n");
        add_process(text, process, incident, style);
    }
}

void report_process(struct text *text, const struct process *process, struct text_style style)
{
    add_process(text, process, NULL, style);
}
