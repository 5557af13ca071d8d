#include "cli/list_groups.h"

#include <inttypes.h>
#include <json-c/json.h>

#include "base/alloc.h"
#include "cli/cli.h"
#include "cli/tally.h"
#include "format/text.h"

#define COLUMNS 9

static const char *const legend[COLUMNS] = {"FINGERPRINT", "INCIDENTS", "HOSTS", "FIRST",  "LAST",
                                            "LATEST",      "KIND",      "CAUSE", "COMMAND"};

static void add_cells(string_list *cells, const struct bug *bug, bool full)
{
    const size_t hosts = bug->hosts.count;
    char *const row[COLUMNS] = {
        string_copy(string_or(bug->fingerprint, "-")),
        string_format("%" PRIu64, bug->incidents),
        hosts == 1 ? string_format("1 (%s)", bug->hosts.items[0]) : string_format("%zu", hosts),
        string_copy(report_time(bug->first_us, false).text),
        string_copy(report_time(bug->last_us, false).text),
        full ? string_copy(bug->latest_id) : string_copy_n(bug->latest_id, SHORT_ID_LENGTH),
        string_copy(bug->kind),
        string_copy(string_or(bug->cause, "-")),
        string_copy(string_or(bug->command, "-")),
    };
    ARRAY_FOREACH(cell, row)
        VEC_PUSH(cells, *cell);
}

static int print_table(const struct query *query, const struct tally *tally)
{
    AUTO(string_list_clear) string_list cells = {0};
    for (size_t i = 0; i < COLUMNS && !query->no_legend; i++)
        VEC_PUSH(&cells, string_copy(legend[i]));
    VEC_FOREACH(bug, &tally->bugs)
        add_cells(&cells, bug, query->full);
    int widths[COLUMNS] = {0};
    for (size_t i = 0; i < cells.count; i++)
        widths[i % COLUMNS] = MAX(widths[i % COLUMNS], (int)strlen(cells.items[i]));

    AUTO_TEXT struct text text = {0};
    for (size_t i = 0; i < cells.count; i++) {
        if (i % COLUMNS == COLUMNS - 1)
            text_format(&text, "%s\n", cells.items[i]);
        else
            text_format(&text, "%-*s  ", widths[i % COLUMNS], cells.items[i]);
    }
    return cli_print(text.data);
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
