#include "cli/top/view.h"

#include "cli/top/job_rows.h"
#include "cli/top/names.h"

const struct entry *view_selected_entry(const struct view *view)
{
    const size_t index = view->process.index;
    return index < view->entries.count ? &view->entries.items[index] : NULL;
}

const struct node_incident *view_selected_incident(const struct view *view)
{
    const size_t index = view->incident.index;
    return index < view->node.incidents.count ? &view->node.incidents.items[index] : NULL;
}

void view_set_node(struct view *view, struct node node)
{
    const struct node_incident *selected = view_selected_incident(view);
    view->incident.index = 0;
    VEC_FOREACH(incident, &node.incidents)
        if (view->is_in_incidents && selected && string_equals(incident->id, selected->id))
            view->incident.index = incident - node.incidents.items;
    node_clear(&view->node);
    view->node = node;
    job_rows_fold(&view->node, &view->jobs);
    activities_add(&view->activities, &view->node);
    activities_add(&view->job_activities, &view->jobs);
    view_arrange(view);
}

void view_arrange(struct view *view)
{
    const bool is_by_job = arrangement_is_by_job(&view->arrangement);
    names_follow(&view->node);
    listing_fill(&view->entries, is_by_job ? &view->jobs : &view->node,
                 is_by_job ? &view->job_activities : &view->activities, &view->arrangement);
    const size_t last = MAX(view->entries.count, 1) - 1;
    view->process.index = view->followed_pid ? MIN(view->process.index, last) : 0;
    VEC_FOREACH(entry, &view->entries)
        if (entry->row->pid == view->followed_pid)
            view->process.index = entry - view->entries.items;
}

void view_clear(struct view *view)
{
    listing_clear(&view->entries);
    page_close(&view->page);
    node_clear(&view->node);
    node_clear(&view->jobs);
    VEC_FREE(&view->job_activities.processes);
    text_clear(&view->arrangement.filter);
    VEC_FREE(&view->activities.processes);
    free(view->problem);
}
