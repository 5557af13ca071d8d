/* All that the live view shows, and where the user is in it. */
#pragma once

#include "cli/top/listing.h"
#include "cli/top/page.h"

/* A place in a list that scrolls. */
struct selection {
    size_t index, first_shown;
};

struct view {
    struct node node, jobs; /* the second has only rows, one for each job */
    char *problem;          /* why the node is out of date */
    struct activities activities, job_activities;
    struct arrangement arrangement;
    entry_list entries;
    struct selection process, incident;
    uint32_t followed_pid; /* 0 keeps the selection on the first row */
    struct page page;
    bool is_in_incidents, is_typing, is_paused, wants_quit;
};

/* Takes `node`. */
void view_set_node(struct view *view, struct node node);
/* Makes the entries anew, and keeps the selection on its process. */
void view_arrange(struct view *view);
void view_clear(struct view *view);

/* NULL if the list is empty. */
const struct entry *view_selected_entry(const struct view *view);
const struct node_incident *view_selected_incident(const struct view *view);
