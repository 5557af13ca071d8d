#include "cli/profile/summary.h"

#include "base/alloc.h"
#include "base/duration.h"
#include "base/size.h"
#include "cli/cli.h"
#include "cli/grid.h"
#include "diagnose/slow/blame.h"
#include "diagnose/slow/sampling.h"
#include "diagnose/slow/wording.h"
#include "format/paint.h"
#include "format/text.h"

static void add_process(struct profile *profile, const struct target *target,
                        struct timeline *timeline)
{
    AUTO(slice_clear) struct slice sum = timeline_latest(timeline, SIZE_MAX);
    if (!timeline->is_helper && (timeline->failure || !sum.places.count))
        VEC_PUSH(&profile->remarks,
                 string_format("pid %u was not sampled: %s", timeline->pid,
                               string_or(timeline->failure,
                                         "it has ended, or runs no code that mlmon can read")));
    VEC_FOREACH(remark, &timeline->remarks)
        string_list_add(&profile->remarks, TAKE(*remark));
    /* A helper that only waits for work would crowd the others out. */
    if (!sum.places.count || (timeline->is_helper && slice_is_idle(&sum)))
        return;
    AUTO_FREE char *path = blame_slice_mostly(&sum);
    struct process_profile *process =
        VEC_PUSH(&profile->processes,
                 (struct process_profile){
                     timeline->pid, string_copy(target->row->comm), string_copy(timeline->rank),
                     timeline->is_helper, time_spent_total(&sum.places),
                     timeline_step_time(timeline, SIZE_MAX), sum.resident_bytes,
                     .own_line = path_own_line(path), .stacks = TAKE(timeline->stacks)});
    for (enum time_use use = 0; use < USE_COUNT; use++)
        VEC_PUSH(&process->time, (struct use_share){use, percent_of(slice_share(&sum, use))});
    profile->duration_ms = MAX(profile->duration_ms, sum.duration_us / MILLISECOND);
}

void summary_make(const struct targets *targets, const struct recording_options *options,
                  timeline_list *timelines, struct profile *profile)
{
    AUTO(sampled_job_clear) struct sampled_job job = recording_as_job(timelines);
    job.has_only_python = !options->wants_native;
    profile->rate = options->rate;
    profile->job = string_printable(targets->members.id);
    for (size_t i = 0; i < timelines->count; i++)
        if (job.workers.count || !timelines->items[i].is_helper)
            add_process(profile, &targets->list.items[i], &timelines->items[i]);
    if (targets->left_out)
        VEC_PUSH(&profile->remarks,
                 string_format("%zu more ranks were not sampled: the limit is %d processes",
                               targets->left_out, MAX_PROFILED));
    if (!job.workers.count)
        return;
    AUTO(slowness_clear) struct slowness slowness = slowness_of_profile(&job);
    profile->cause = string_copy(slowness.cause);
    profile->why = TAKE(slowness.why);
    profile->look = TAKE(slowness.look);
    profile->others = TAKE(slowness.others);
    profile->next = TAKE(slowness.next);
    profile->late_rank =
        string_equals(slowness.cause, LATE_RANK) ? string_copy(slowness.subject->rank) : NULL;
}

static void add_row(struct grid *grid, const struct process_profile *process)
{
    AUTO_FREE char *label = process_profile_label(process);
    grid_add(grid, label);
    VEC_FOREACH(share, &process->time) {
        AUTO_FREE char *percent = share->percent ? string_format("%u%%", share->percent) : NULL;
        grid_add(grid, percent);
    }
    grid_add(grid, size_label(process->resident_bytes).text);
    grid_add(grid, process->own_line);
}

int summary_print(const struct profile *profile)
{
    static const char *const titles[] = {"PROCESS", "OWN", "INPUT",  "RANKS", "GPU",
                                         "GIL",     "GC",  "NO-CPU", "MEM",   "MOSTLY IN"};
    const struct text_style style = {.colour = cli_wants_colour(STDOUT_FILENO)};
    AUTO_TEXT struct text text = {0};
    paint(&text, style.colour, PAINT_STRONG, "PROFILE for %s",
          duration_format(profile->duration_ms * MILLISECOND).text);
    paint(&text, false, PAINT_PLAIN, ": %s, pid %u%s%s, %u sample%s a second",
          string_or(profile->processes.items->comm, "?"), profile->processes.items->pid,
          profile->job ? ", job " : "", string_or(profile->job, ""), profile->rate,
          profile->rate == 1 ? "" : "s");
    text_add(&text, "\n");
    report_labelled(&text, style, "Why:", profile->why);
    report_labelled(&text, style, "Look:", profile->look);
    report_labelled(&text, style, "Others:", profile->others);
    report_labelled(&text, style, "Next:", profile->next);
    VEC_FOREACH(remark, &profile->remarks)
        report_labelled(&text, style, "Note:", *remark);
    text_add(&text, "\n");
    AUTO(grid_clear) struct grid grid = {ARRAY_SIZE(titles)};
    ARRAY_FOREACH(title, titles)
        grid_add(&grid, *title);
    VEC_FOREACH(process, &profile->processes)
        add_row(&grid, process);
    return cli_print(text.data) ?: grid_print(&grid, SIZE_MAX);
}
