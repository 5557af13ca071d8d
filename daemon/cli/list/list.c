/* mlmon list: one row an incident. */
#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/grid.h"
#include "cli/list/gpu_time.h"
#include "cli/list/groups.h"
#include "cli/list/users.h"
#include "journal/stored.h"

#define OUTPUT_CHUNK (64 * KIB)
#define FIRST_FOLLOWED 10
#define SERVICE_POLL (2 * SECOND)

static const char help[] =
    "usage: mlmon list [OPTION...]\n"
    "\n"
    "Lists the incidents in the journal, oldest first.\n"
    "\n"
    "  -f, --follow          list the last 10, and then each as it comes\n"
    "      --group           one row a fingerprint, the most frequent first\n"
    "      --gpu-time-by KEYS\n"
    "                        total the GPU time lost to hangs by cause, user, host or job\n"
    "      --full            print whole ids\n"
    "      --no-legend       print no column names\n" QUERY_OPTIONS_HELP;

enum {
    TIME,
    HOST,
    ID,
    KIND,
    CONFIDENCE,
    CAUSE,
    PID,
    USER,
    JOB,
    RANK,
    SEVERITY,
    COMMAND,
    COLUMNS
};

static const char *const legend[COLUMNS] = {"TIME", "HOST", "ID",  "KIND", "CONFIDENCE", "CAUSE",
                                            "PID",  "USER", "JOB", "RANK", "SEVERITY",   "COMMAND"};

struct table {
    VEC(struct incident_row) rows; /* not printed yet */
    user_list users;
    struct grid grid;
    bool has_hosts;
    uint64_t latest_us;
};

static void forget_rows(struct table *table)
{
    VEC_FOREACH(row, &table->rows)
        incident_row_clear(row);
    VEC_FREE(&table->rows);
}

static void table_clear(struct table *table)
{
    forget_rows(table);
    users_clear(&table->users);
    grid_clear(&table->grid);
}

static void add_cells(struct table *table, const char *const cells[COLUMNS])
{
    for (size_t i = 0; i < COLUMNS; i++)
        if (i != HOST || table->has_hosts)
            grid_add(&table->grid, cells[i]);
}

static void add_row(struct table *table, struct incident_row *row, bool full)
{
    const struct time_text time = report_time(row->time_us, false);
    if (!full)
        row->id[strnlen(row->id, SHORT_ID_LENGTH)] = '\0';
    if (row->repeats)
        string_replace(&row->command,
                       string_format("%s (%s times)", string_or(row->command, "-"), row->repeats));
    add_cells(table, (const char *const[COLUMNS]){
                         time.text, row->host, row->id, row->kind, row->confidence, row->cause,
                         row->pid, users_name(&table->users, row), incident_row_job(row), row->rank,
                         incident_row_is_alarm(row) ? "alarm" : "note", row->command});
}

static int print_rows(const struct query *query, struct table *table)
{
    if (!table->rows.count)
        return EXIT_SUCCESS;
    if (!table->grid.columns) {
        /* In collected journals, the next entry may be another host's. */
        table->has_hosts = query->follow && (query->source.directory || query->source.files.count);
        VEC_FOREACH(row, &table->rows)
            table->has_hosts |= !string_same(row->host, table->rows.items->host);
        table->grid.columns = COLUMNS - !table->has_hosts;
        if (!query->no_legend)
            add_cells(table, legend);
    }
    VEC_FOREACH(row, &table->rows)
        add_row(table, row, query->full);
    forget_rows(table);
    return grid_print(&table->grid, SEVERITY - !table->has_hosts);
}

/* Prints what the reader has now. JSON comes here only to be followed, and is one object a line. */
static int list_batch(const struct query *query, struct reader *reader, struct table *table)
{
    AUTO(incident_row_clear) struct incident_row row = {0};
    int result;
    while ((result = query_next(reader, &row)) > 0) {
        table->latest_us = MAX(table->latest_us, row.time_us);
        if (query->json == JSON_OFF) {
            VEC_PUSH(&table->rows, TAKE(row));
            continue;
        }
        AUTO(stored_clear) struct stored_incident stored = stored_read(reader, &row);
        AUTO_TEXT struct text text = {0};
        stored_add_json(&text, &stored, query->json == JSON_PRETTY);
        text_add(&text, "\n");
        if (cli_print(text.data) != EXIT_SUCCESS)
            return EXIT_FAILURE;
    }
    const int status = print_rows(query, table);
    return result < 0 ? EXIT_FAILURE : status;
}

/* The service holds no connection open, so it is asked again. */
static int await_more(struct query *query, struct reader **reader, uint64_t latest_us)
{
    const int result = reader_wait(*reader);
    if (result != -EOPNOTSUPP)
        return result < 0 ? log_failure(result, "cannot follow the journal: %m") : 0;
    reader_close(TAKE(*reader));
    usleep(SERVICE_POLL);
    query->filter.latest = 0;
    query->filter.since_us = MAX(query->filter.since_us, latest_us + 1);
    return query_open(query, reader);
}

static int list_as_table(struct query *query, struct reader **reader)
{
    AUTO(table_clear) struct table table = {0};
    int status = list_batch(query, *reader, &table);
    while (query->follow && status == EXIT_SUCCESS)
        status = await_more(query, reader, table.latest_us) < 0
                     ? EXIT_FAILURE
                     : list_batch(query, *reader, &table);
    if (status != EXIT_SUCCESS || table.grid.columns)
        return status;
    query_explain_no_incidents(query);
    return EXIT_FAILURE;
}

static int flush(struct text *text)
{
    AUTO_FREE char *chunk = text_take(text);
    return cli_print(chunk);
}

static int list_as_json(const struct query *query, struct reader *reader)
{
    const bool is_pretty = query->json == JSON_PRETTY;
    AUTO_TEXT struct text text = {0};
    AUTO(incident_row_clear) struct incident_row row = {0};
    int result;
    text_add(&text, "[");
    for (size_t count = 0; (result = query_next(reader, &row)) > 0; count++) {
        AUTO(stored_clear) struct stored_incident stored = stored_read(reader, &row);
        if (count)
            text_add(&text, is_pretty ? ",\n" : ",");
        stored_add_json(&text, &stored, is_pretty);
        if (text.length >= OUTPUT_CHUNK && flush(&text) != EXIT_SUCCESS)
            return EXIT_FAILURE;
    }
    text_add(&text, "]\n");
    const int status = flush(&text);
    return result < 0 ? EXIT_FAILURE : status;
}

int verb_list(int argc, char **argv)
{
    AUTO(query_clear) struct query query = {.is_list = true};
    int status;
    if (!query_parse(&query, argc, argv, help, &status))
        return status;
    if (optind < argc)
        return cli_usage_error(argv[0], "list takes options only, not '%s'", argv[optind]);
    if (query.gpu_time_by)
        return list_gpu_time(&query);
    if (query.follow && !query.filter.latest && !query.filter.since_us)
        query.filter.latest = FIRST_FOLLOWED;

    AUTO(reader_closep) struct reader *reader = NULL;
    if (query_open(&query, &reader) < 0)
        return EXIT_FAILURE;
    if (query.group)
        return list_groups(&query, reader);
    return query.json == JSON_OFF || query.follow ? list_as_table(&query, &reader)
                                                  : list_as_json(&query, reader);
}
