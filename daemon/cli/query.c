#include "cli/query.h"

#include <errno.h>
#include <glob.h>
#include <json-c/json.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/client.h"
#include "cli/moment.h"
#include "model/incident.h"
#include "sys/accounts.h"

enum {
    OPTION_FILE = 256,
    OPTION_JSON,
    OPTION_NO_LEGEND,
    OPTION_NO_PAGER,
    OPTION_FULL,
    OPTION_JOB,
    OPTION_USER,
    OPTION_KIND,
    OPTION_HOST,
    OPTION_GROUP,
    OPTION_DEBUGINFOD
};

static const struct option options[] = {
    {"since", required_argument, NULL, 'S'},
    {"until", required_argument, NULL, 'U'},
    {"reverse", no_argument, NULL, 'r'},
    {"directory", required_argument, NULL, 'D'},
    {"file", required_argument, NULL, OPTION_FILE},
    {"json", optional_argument, NULL, OPTION_JSON},
    {"no-legend", no_argument, NULL, OPTION_NO_LEGEND},
    {"no-pager", no_argument, NULL, OPTION_NO_PAGER},
    {"full", no_argument, NULL, OPTION_FULL},
    {"job", required_argument, NULL, OPTION_JOB},
    {"user", required_argument, NULL, OPTION_USER},
    {"kind", required_argument, NULL, OPTION_KIND},
    {"host", required_argument, NULL, OPTION_HOST},
    {"group", no_argument, NULL, OPTION_GROUP},
    {"debuginfod", no_argument, NULL, OPTION_DEBUGINFOD},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool parse_moment(const char *verb, const char *flag, const char *text, uint64_t *moment_us)
{
    if (moment_parse(text, clock_realtime(), moment_us) < 0) {
        cli_usage_error(verb, "%s: '%s' is not a time such as \"2026-12-25 10:00\", today or -1h",
                        flag, text);
        return false;
    }
    /* To a filter, zero means no bound. */
    *moment_us = MAX(*moment_us, 1);
    return true;
}

static bool parse_count(const char *verb, const char *text, uint32_t *count)
{
    if (!cli_parse_number(verb, "-n", text, count))
        return false;
    if (!*count)
        cli_usage_error(verb, "-n must be at least 1");
    return *count > 0;
}

static bool parse_json_form(const char *verb, const char *text, enum json_form *form)
{
    static const char *const names[] = {
        [JSON_OFF] = "off", [JSON_SHORT] = "short", [JSON_PRETTY] = "pretty"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (string_equals(text, names[i])) {
            *form = i;
            return true;
        }
    }
    cli_usage_error(verb, "--json takes short, pretty or off, not '%s'", text);
    return false;
}

/* A number needs no account here: the journal may be another host's. */
static bool parse_user(const char *verb, const char *text, struct query *query)
{
    uint32_t uid;
    if (*text && !text[strspn(text, "0123456789")]) {
        if (!cli_parse_number(verb, "--user", text, &uid))
            return false;
    } else if (!accounts_find_user(text, &uid)) {
        cli_usage_error(verb, "--user: there is no user '%s' here; give the uid", text);
        return false;
    }
    string_replace(&query->user_id, string_format("%u", uid));
    query->filter.user_id = query->user_id;
    return true;
}

static bool parse_kind(const char *verb, const char *text, const char **kind)
{
    AUTO_TEXT struct text known = {0};
    for (const char *const *name = incident_kind_names; *name; name++) {
        if (string_equals(text, *name)) {
            *kind = *name;
            return true;
        }
        text_separate(&known, ", ");
        text_add(&known, *name);
    }
    cli_usage_error(verb, "--kind takes one of %s, not '%s'", known.data, text);
    return false;
}

static bool parse_name(const char *verb, const char *flag, const char *text, const char **name)
{
    if (!*text)
        cli_usage_error(verb, "%s is empty", flag);
    *name = text;
    return *text != '\0';
}

/* A pattern that matches nothing is kept, and reported as a missing file. */
static void add_files(string_list *files, const char *pattern)
{
    glob_t found = {0};
    if (glob(pattern, GLOB_NOCHECK | GLOB_BRACE, NULL, &found) != 0)
        string_list_add(files, string_copy(pattern));
    for (size_t i = 0; i < found.gl_pathc; i++)
        string_list_add(files, string_copy(found.gl_pathv[i]));
    globfree(&found);
}

static bool apply_option(struct query *query, const char *verb, int option)
{
    switch (option) {
    case 'S':
        return parse_moment(verb, "--since", optarg, &query->filter.since_us);
    case 'U':
        return parse_moment(verb, "--until", optarg, &query->filter.until_us);
    case 'n':
        return parse_count(verb, optarg, &query->filter.latest);
    case '1':
        query->filter.latest = 1;
        return true;
    case 'r':
        query->filter.newest_first = true;
        return true;
    case 'D':
        query->source.directory = optarg;
        return true;
    case OPTION_FILE:
        add_files(&query->source.files, optarg);
        return true;
    case OPTION_JSON:
        return parse_json_form(verb, string_or(optarg, "short"), &query->json);
    case OPTION_NO_LEGEND:
        query->no_legend = true;
        return true;
    case OPTION_FULL:
        query->full = true;
        return true;
    case OPTION_JOB:
        return parse_name(verb, "--job", optarg, &query->filter.job);
    case OPTION_HOST:
        return parse_name(verb, "--host", optarg, &query->filter.host);
    case OPTION_USER:
        return parse_user(verb, optarg, query);
    case OPTION_KIND:
        return parse_kind(verb, optarg, &query->filter.kind);
    case OPTION_GROUP:
        query->group = true;
        return true;
    case OPTION_DEBUGINFOD:
        query->download = true;
        return true;
    default:
        return option == OPTION_NO_PAGER;
    }
}

static const char *contradiction_in(const struct query *query)
{
    if (query->source.directory && query->source.files.count)
        return "give --directory or --file, not both";
    if (query->filter.until_us && query->filter.since_us > query->filter.until_us)
        return "--since is later than --until";
    if (query->group && !query->may_group)
        return "only list takes --group";
    if (query->download && !query->may_download)
        return "only show takes --debuginfod";
    return NULL;
}

bool query_parse(struct query *query, int argc, char **argv, const char *help, int *status)
{
    *status = EXIT_USAGE;
    for (int option; (option = cli_next_option(argc, argv, "S:U:n:1rD:h", options)) != -1;) {
        if (option == 'h') {
            *status = cli_print(help);
            return false;
        }
        if (!apply_option(query, argv[0], option))
            return false;
    }
    const char *contradiction = contradiction_in(query);
    if (contradiction)
        cli_usage_error(argv[0], "%s", contradiction);
    return !contradiction;
}

void query_clear(struct query *query)
{
    string_list_clear(&query->source.files);
    free(query->user_id);
}

static const char *name_of_source(const struct journal_source *source)
{
    VEC_FOREACH(file, &source->files)
        if (source->files.count == 1 || eaccess(*file, R_OK) < 0)
            return *file;
    return source->files.count ? "one of the files" : string_or(source->directory, "the journal");
}

/* Returns -ENOENT, and says nothing, if there is no service. */
static int ask_service(const struct query *query, struct reader **reader)
{
    const struct incident_filter *filter = &query->filter;
    AUTO(request_clear)
    struct request request = {
        .kind = REQUEST_JOURNAL,
        .id = string_copy(filter->id_prefix),
        .job = string_copy(filter->job),
        .incident_kind = string_copy(filter->kind),
        .host = string_copy(filter->host),
        .user_id = string_copy(filter->user_id),
        .since_us = filter->since_us,
        .until_us = filter->until_us,
        .latest = filter->latest,
        .newest_first = filter->newest_first,
        .wants_reports = query->reads_reports || (query->json != JSON_OFF && !query->group),
    };
    AUTO_FREE char *refusal = NULL;
    const int fd = client_ask(CONTROL_SOCKET, &request, &refusal);
    if (fd < 0)
        return fd == -ENOENT ? fd : cli_explain_service_error(fd, refusal);
    return reader_open_relay(fd, reader);
}

int query_open(const struct query *query, struct reader **reader)
{
    const struct journal_source *source = &query->source;
    const int result = reader_open(source, &query->filter, reader);
    if (result >= 0)
        return 0;
    if (result == -EACCES && !source->directory && !source->files.count) {
        const int asked = ask_service(query, reader);
        if (asked != -ENOENT)
            return asked;
    }
    const char *remedy = "check it with 'journalctl --verify'";
    if (result == -EACCES || result == -EPERM)
        remedy = "run this as root, or join the group systemd-journal";
    else if (source->directory)
        remedy = "give -D a directory of journal files, such as /var/log/journal";
    else if (source->files.count)
        remedy = "give --file a file that journald or systemd-journal-remote wrote";
    return log_failure(result, "cannot read %s: %m; %s", name_of_source(source), remedy);
}

int query_next(struct reader *reader, struct incident_row *row)
{
    const int result = reader_next(reader, row);
    if (result < 0)
        log_failure(result,
                    "cannot read on in the journal: %m; check it with 'journalctl --verify'");
    return result;
}

int query_print_json(const struct query *query, struct json_object *json)
{
    const int layout =
        query->json == JSON_PRETTY ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
    AUTO_FREE char *text = string_format(
        "%s\n", json_object_to_json_string_ext(json, layout | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(json);
    return cli_print(text);
}

void query_explain_no_incidents(const struct query *query)
{
    const struct incident_filter *filter = &query->filter;
    if (filter->job || filter->user_id || filter->kind || filter->host)
        log_error("no incidents match; try without --job, --user, --kind or --host");
    else if (filter->since_us || filter->until_us)
        log_error("no incidents in that time; widen --since or --until");
    else
        log_error("no incidents in the journal; 'mlmon daemon' writes them there");
}
