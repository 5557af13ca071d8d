/* mlmon show: an incident in whole. */
#include <string.h>

#include "base/log.h"
#include "cli/cli.h"
#include "cli/query.h"
#include "cli/show/fill.h"

#define ID_LENGTH 32

static const char help[] =
    "usage: mlmon show [OPTION...] [ID]\n"
    "\n"
    "Prints an incident with every thread's stack: the latest that matches, or the one whose\n"
    "id starts with ID. 'mlmon list' gives the ids.\n"
    "\n"
    "      --debuginfod      fill in names and lines from the servers of DEBUGINFOD_URLS\n"
    "      --full            every frame, with whole names, paths, offsets and build "
    "ids\n" QUERY_OPTIONS_HELP;

static int print_incident(const struct query *query, struct downloader *downloader,
                          struct stored_incident *stored, bool is_first)
{
    if (downloader)
        debuginfod_fill(downloader, stored);
    AUTO_TEXT struct text text = {0};
    bool is_intact;
    if (query->json == JSON_OFF) {
        const struct text_style style = {.colour = cli_wants_colour(STDOUT_FILENO),
                                         .full = query->full};
        text_add(&text, is_first ? "" : "\n");
        is_intact = stored_add_text(&text, stored, style);
    } else {
        is_intact = stored_add_json(&text, stored, query->json == JSON_PRETTY);
        text_add(&text, "\n");
    }
    if (!is_intact)
        log_warning("the report of %.*s is damaged or from a later mlmon; showing its summary only",
                    SHORT_ID_LENGTH, stored->row.id);
    return cli_print(text.data);
}

static int show_latest(struct query *query, struct downloader *downloader)
{
    query->filter.latest = MAX(query->filter.latest, 1);
    AUTO(reader_closep) struct reader *reader = NULL;
    if (query_open(query, &reader) < 0)
        return EXIT_FAILURE;
    AUTO(incident_row_clear) struct incident_row row = {0};
    int result;
    size_t count = 0;
    while ((result = query_next(reader, &row)) > 0) {
        AUTO(stored_clear) struct stored_incident stored = stored_read(reader, &row);
        if (print_incident(query, downloader, &stored, count++ == 0) != EXIT_SUCCESS)
            return EXIT_FAILURE;
    }
    if (result == 0 && !count)
        query_explain_no_incidents(query);
    return result == 0 && count ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Several entries may have one id, and then the latest stands for them. */
static bool is_only_match(struct reader *reader, const char *prefix, const char *id)
{
    AUTO(incident_row_clear) struct incident_row row = {0};
    while (strlen(prefix) < ID_LENGTH && query_next(reader, &row) > 0) {
        if (!string_equals(row.id, id)) {
            log_error("'%s' starts several ids, such as %s and %s; type more of it", prefix, id,
                      row.id);
            return false;
        }
    }
    return true;
}

static int show_by_id(struct query *query, struct downloader *downloader, const char *prefix)
{
    query->filter.id_prefix = prefix;
    query->filter.newest_first = true;
    query->filter.latest = 0;
    AUTO(reader_closep) struct reader *reader = NULL;
    if (query_open(query, &reader) < 0)
        return EXIT_FAILURE;
    AUTO(incident_row_clear) struct incident_row row = {0};
    const int result = query_next(reader, &row);
    if (result == 0)
        log_error("no incident has an id that starts with '%s'; 'mlmon list' gives the ids",
                  prefix);
    if (result <= 0)
        return EXIT_FAILURE;
    AUTO(stored_clear) struct stored_incident stored = stored_read(reader, &row);
    return is_only_match(reader, prefix, stored.row.id)
               ? print_incident(query, downloader, &stored, true)
               : EXIT_FAILURE;
}

int verb_show(int argc, char **argv)
{
    AUTO(query_clear) struct query query = {.reads_reports = true, .may_download = true};
    int status;
    if (!query_parse(&query, argc, argv, help, &status))
        return status;
    if (optind + 1 < argc)
        return cli_usage_error(argv[0], "show takes one ID, but '%s' follows it", argv[optind + 1]);
    if (optind < argc && !*argv[optind])
        return cli_usage_error(argv[0], "the ID is empty");
    AUTO(downloader_closep) struct downloader *downloader = NULL;
    if (query.download && downloader_open(&downloader) < 0)
        return EXIT_FAILURE;
    return optind < argc ? show_by_id(&query, downloader, argv[optind])
                         : show_latest(&query, downloader);
}
