#include "cli/top/plain.h"

#include "base/clock.h"
#include "cli/top/job_rows.h"
#include "cli/top/names.h"
#include "cli/top/summary.h"
#include "cli/top/table.h"

#define NAMES_POLL (10 * MILLISECOND)

static void add_rows(struct text *text, const struct node *node, bool colour)
{
    const struct activities no_history = {0};
    const struct arrangement worst_first = {.sort = COLUMN_STATE};
    AUTO(listing_clear) entry_list entries = {0};
    /* The first pass only asks for the names. */
    listing_fill(&entries, node, &no_history, &worst_first);
    while (names_are_coming())
        usleep(NAMES_POLL);
    listing_fill(&entries, node, &no_history, &worst_first);

    const struct table table = table_lay_out(&entries, UNLIMITED_WIDTH);
    table_add_titles(text, &table);
    text_add(text, "\n");
    VEC_FOREACH(entry, &entries) {
        table_add_entry(text, &table, entry, colour);
        text_add(text, "\n");
    }
}

void plain_add_node(struct text *text, const struct node *node, bool is_by_process, bool colour)
{
    AUTO(node_clear) struct node jobs = {0};
    job_rows_fold(node, &jobs);
    names_follow(node);
    summary_add_host(text, node, colour);
    text_add(text, "\n");
    summary_add_counts(text, node, colour);
    text_add(text, "\n\n");
    add_rows(text, is_by_process ? node : &jobs, colour);
    if (!node->incidents.count)
        return;
    text_add(text, "\n");
    summary_add_incident_titles(text);
    text_add(text, "\n");
    VEC_FOREACH(incident, &node->incidents) {
        summary_add_incident(text, incident, colour);
        text_add(text, "\n");
    }
}
