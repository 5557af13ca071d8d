#include "cli/job/job_text.h"

#include "format/paint.h"

#define MAX_RANGES 16
#define MAX_BRANCH_FRAMES 40
#define MAX_INDENT 40
#define MAX_EVENTS 12 /* the first and the last half of these are shown */

static void add_rank_set(struct text *text, const struct rank_set *set, struct text_style style)
{
    const char *end = set->ranks;
    for (size_t ranges = 0; *end && (style.full || ranges < MAX_RANGES); ranges++)
        end = strchrnul(end + 1, ',');
    text_format(text, "rank%s %.*s", plural(set->count), (int)(end - set->ranks), set->ranks);
    if (*end)
        text_format(text, ", ... (%u in all)", set->count);
}

static void add_title(struct text *text, const struct job_overview *job, struct text_style style)
{
    paint(text, style.colour, PAINT_STRONG, "Job %s", job->id);
    if (job->step)
        text_format(text, " step %s", job->step);
    text_format(text, " of uid %u", job->uid);
    if (!job->rank_count) {
        text_add(text, "\n");
        return;
    }
    text_format(text, ": %s %u", job->is_live ? "answers of" : "records of", job->rank_count);
    if (job->world_size)
        text_format(text, " of %u", job->world_size);
    text_format(text, " rank%s, from %u host%s\n", plural(job->world_size ?: job->rank_count),
                job->host_count, plural(job->host_count));
}

static void add_who(struct text *text, const char *rank, const char *host, uint32_t pid)
{
    if (rank)
        text_format(text, "rank %s on ", rank);
    text_add(text, string_or(host, "an unknown host"));
    if (pid)
        text_format(text, ", pid %u", pid);
}

static void add_findings(struct text *text, const struct job_overview *job)
{
    const struct sighting *odd = &job->odd, *first = &job->first_failure;
    if (odd->host) {
        text_add(text, "Odd:       ");
        add_who(text, odd->rank, odd->host, odd->pid);
        if (odd->id)
            text_format(text, ". mlmon show %.*s", SHORT_ID_LENGTH, odd->id);
        text_add(text, "\n");
    } else if (job->tree.count) {
        text_format(text, "Odd:       none of these stands out%s\n",
                    !job->missing.count       ? ""
                    : job->silent_hosts.count ? "; look at the nodes that did not answer"
                                              : "; look at the ranks that left no record");
    }
    if (odd->why || job->why)
        text_format(text, "Why:       %s\n", odd->why ?: job->why);
    if (odd->look)
        text_format(text, "Look:      %s\n", odd->look);
    /* If its own node has come to the same cause, that incident has the advice. */
    if (job->next && !string_equals(odd->cause, job->cause))
        text_format(text, "Next:      %s\n", job->next);
    if (first->id) {
        text_format(text, "First:     %s (%s) at %s: ", incident_kind_names[first->kind],
                    string_or(first->cause, "no cause"), report_time(first->time_us, true).text);
        add_who(text, first->rank, first->host, first->pid);
        text_format(text, ". mlmon show %.*s\n", SHORT_ID_LENGTH, first->id);
    }
}

static void add_silent(struct text *text, const string_list *hosts, struct text_style style)
{
    const size_t shown = style.full ? hosts->count : MIN(hosts->count, MAX_RANGES);
    for (size_t i = 0; i < shown; i++)
        text_format(text, "%s%s", i ? ", " : "No answer: ", hosts->items[i]);
    if (shown < hosts->count)
        text_format(text, ", ... (%zu in all)", hosts->count);
    text_add(text, shown ? "\n" : "");
}

static void add_missing(struct text *text, const struct job_overview *job, struct text_style style)
{
    const size_t shown = style.full ? job->missing.count : MIN(job->missing.count, MAX_RANGES);
    if (!shown)
        return;
    text_format(text, "No record: rank%s ", plural(shown > 1 ? shown : job->missing.items->count));
    for (size_t i = 0; i < shown; i++) {
        const struct rank_set *gap = &job->missing.items[i];
        text_format(text, "%s%s", i ? ", " : "", gap->ranks);
        if (gap->host)
            text_format(text, " (probably on %s)", gap->host);
    }
    text_add(text, shown < job->missing.count ? ", ...\n" : "\n");
}

static void add_event(struct text *text, const struct event *event, struct text_style style)
{
    text_format(text, "%s  ", report_time(event->time_us, false).text);
    paint(text, style.colour, event->is_alarm ? PAINT_ALARM : PAINT_NOTE, "%s %s (%s)",
          incident_kind_names[event->kind], event->is_alarm ? "alarm" : "note",
          string_or(event->cause, "no cause"));
    text_add(text, ": ");
    add_who(text, event->rank, event->host, event->pid);
    text_format(text, ". mlmon show %.*s\n", SHORT_ID_LENGTH, string_or(event->id, ""));
    if (event->why)
        text_format(text, "  Why:  %s\n", event->why);
    if (event->look)
        text_format(text, "  Look: %s\n", event->look);
    if (event->more)
        text_format(text, "  And %u more of this kind and cause%s%s\n", event->more,
                    event->more_ranks ? ", from rank " : "", string_or(event->more_ranks, ""));
}

static void add_story(struct text *text, const event_list *story, struct text_style style)
{
    const size_t hidden =
        style.full || story->count <= MAX_EVENTS + 1 ? 0 : story->count - MAX_EVENTS;
    if (story->count)
        text_add(text, "\nWhat happened, in order:\n");
    for (size_t i = 0; i < story->count; i++) {
        if (hidden && i == MAX_EVENTS / 2) {
            text_format(text, "... %zu more, which --full shows\n", hidden);
            i += hidden;
        }
        add_event(text, &story->items[i], style);
    }
}

static void add_branch(struct text *text, const struct branch *branch, struct text_style style)
{
    const int indent = (int)MIN(2 * branch->depth, MAX_INDENT);
    const size_t count = branch->frames.count;
    AUTO_TEXT struct text heading = {0};
    add_rank_set(&heading, &branch->of, style);
    if (branch->of.host)
        text_format(&heading, " on %s", branch->of.host);
    text_format(text, "%*s", indent, "");
    paint(text, style.colour, PAINT_STRONG, "%s", heading.data);
    text_add(text, count ? ":\n" : branch->depth ? ": no further\n" : ": no stack\n");

    const size_t hidden =
        style.full || count <= MAX_BRANCH_FRAMES + 1 ? 0 : count - MAX_BRANCH_FRAMES;
    for (size_t i = 0; i < count; i++) {
        if (hidden && i == MAX_BRANCH_FRAMES / 2) {
            text_format(text, "%*s  ... %zu frames\n", indent, "", hidden);
            i += hidden;
        }
        text_format(text, "%*s  %s\n", indent, "", branch->frames.items[i]);
    }
}

void report_job(struct text *text, const struct job_overview *job, struct text_style style)
{
    add_title(text, job, style);
    add_findings(text, job);
    add_silent(text, &job->silent_hosts, style);
    add_missing(text, job, style);
    if (job->recovered.count) {
        text_add(text, "Recovered: ");
        add_rank_set(text, &job->recovered, style);
        text_add(text, "\n");
    }
    VEC_FOREACH(remark, &job->remarks)
        text_format(text, "Note:      %s\n", *remark);
    add_story(text, &job->story, style);
    if (job->tree.count)
        text_add(text, "\nStacks, outermost frame first:\n");
    VEC_FOREACH(branch, &job->tree)
        add_branch(text, branch, style);
}
