/* What the verbs that read the journal share. Options are spelled as journalctl spells them. */
#pragma once

#include "journal/reader.h"

#define QUERY_COMMON_HELP                                                                          \
    "  -S, --since TIME      from TIME on: \"2026-12-25 10:00\", today, -1h, @EPOCH\n"             \
    "  -U, --until TIME      up to TIME\n"                                                         \
    "      --user USER       only of this user, by name or uid\n"                                  \
    "  -D, --directory DIR   read the journal files in DIR\n"                                      \
    "      --file GLOB       read these journal files, or files from 'journalctl -o json "         \
    "--all';\n"                                                                                    \
    "                        - is stdin; may be repeated\n"                                        \
    "      --json[=FORM]     print JSON; FORM is short (the default), pretty or off\n"             \
    "      --no-pager        accepted and ignored: there is no pager\n"                            \
    "  -h, --help            print this help\n"

#define QUERY_OPTIONS_HELP                                                                         \
    "      --job ID          only of this job\n"                                                   \
    "      --kind KIND       only hang, crash, exception, exit, kill, load-failure,\n"             \
    "                        gpu-error, node-error, slow, recovered or ended\n"                    \
    "      --host NAME       only from this host\n"                                                \
    "      --pid PID         only about this process\n"                                            \
    "  -p, --priority LEVEL  only alarm, note, a level and worse (err, 3) or a range (3..4)\n"     \
    "  -n COUNT              the latest COUNT incidents\n"                                         \
    "  -1                    the latest incident\n"                                                \
    "  -r, --reverse         newest first\n" QUERY_COMMON_HELP

enum json_form {
    JSON_OFF,
    JSON_SHORT,
    JSON_PRETTY
};

struct json_object;

struct kept_exports {
    bool are_read;
    exported_list entries;
};

/* Of `mlmon job --live`. */
struct live_options {
    bool is_on, is_this_node;
    const char *via, *hosts;
    uint64_t timeout;
};

struct query {
    struct journal_source source;
    struct incident_filter filter;
    enum json_form json;
    char *user_id; /* the filter's */
    bool no_legend, full;
    bool reads_exports;        /* the files are JSON */
    struct kept_exports *kept; /* if it is to be opened again, which a pipe cannot be */
    bool is_list, group, follow;
    const char *gpu_time_by;
    bool may_download, download; /* from debuginfod */
    struct live_options *live;   /* NULL unless the verb takes them */
    bool reads_reports;          /* even without JSON */
};

/* Returns false, with the exit status, after --help or a mistake. Operands start at optind. */
bool query_parse(struct query *query, int argc, char **argv, const char *help, int *status);
void query_clear(struct query *query);

/* These explain a failure themselves. */
int query_open(const struct query *query, struct reader **reader);
int query_next(struct reader *reader, struct incident_row *row);

/* Prints the object in the query's form of JSON, and returns the exit status. Takes `json`. */
int query_print_json(const struct query *query, struct json_object *json);

void query_explain_no_incidents(const struct query *query);
