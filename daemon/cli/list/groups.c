#include "cli/list/groups.h"

#include <inttypes.h>
#include <json-c/json.h>

#include "base/alloc.h"
#include "cli/cli.h"
#include "cli/grid.h"
#include "cli/list/tally.h"
#include "format/text.h"

#define COLUMNS 9

static const char *const legend[COLUMNS] = {"FINGERPRINT", "INCIDENTS", "HOSTS", "FIRST",  "LAST",
                                            "LATEST",      "KIND",      "CAUSE", "COMMAND"};

static void add_cells(struct grid *grid, const struct bug *bug, bool full)
{
    const size_t count = bug->hosts.count;
    AUTO_FREE char *incidents = string_format("%" PRIu64, bug->incidents);
    AUTO_FREE char *hosts =
        count == 1 ? string_format("1 (%s)", bug->hosts.items[0]) : string_format("%zu", count);
    AUTO_FREE char *id = string_copy_n(bug->latest_id, full ? SIZE_MAX : SHORT_ID_LENGTH);
    const struct time_text first = report_time(bug->first_us, false);
    const struct time_text last = report_time(bug->last_us, false);
    const char *const cells[COLUMNS] = {bug->fingerprint, incidents,  hosts,
                                        first.text,       last.text,  id,
                                        bug->kind,        bug->cause, bug->command};
    ARRAY_FOREACH(cell, cells)
        grid_add(grid, *cell);
}

static int print_table(const struct query *query, const struct tally *tally)
{
    AUTO(grid_clear) struct grid grid = {COLUMNS};
    for (size_t i = 0; i < COLUMNS && !query->no_legend; i++)
        grid_add(&grid, legend[i]);
    VEC_FOREACH(bug, &tally->bugs)
        add_cells(&grid, bug, query->full);
    return grid_print(&grid, SIZE_MAX);
}

static int print_json(const struct query *query, const struct tally *tally)
{
    struct json_object *array = json_object_new_array();
    VEC_FOREACH(bug, &tally->bugs)
        json_object_array_add(array, schema_to_json(&bug_schema, bug));
    return query_print_json(query, array);
}

int list_groups(const struct query *query, struct reader *reader)
{
    AUTO(tally_clear) struct tally tally = {0};
    AUTO(incident_row_clear) struct incident_row row = {0};
    int result;
    while ((result = query_next(reader, &row)) > 0)
        tally_add(&tally, &row);
    if (result < 0)
        return EXIT_FAILURE;
    tally_sort(&tally);
    if (query->json != JSON_OFF)
        return print_json(query, &tally);
    if (tally.bugs.count)
        return print_table(query, &tally);
    query_explain_no_incidents(query);
    return EXIT_FAILURE;
}
