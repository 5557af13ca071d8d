/* The options of the verbs that read the journal. */
#include "cli/query.h"

#include <glob.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/cli.h"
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
    OPTION_DEBUGINFOD,
    OPTION_PID,
    OPTION_GPU_TIME,
    OPTION_LIVE,
    OPTION_THIS_NODE,
    OPTION_VIA,
    OPTION_HOSTS,
    OPTION_TIMEOUT,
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
    {"pid", required_argument, NULL, OPTION_PID},
    {"priority", required_argument, NULL, 'p'},
    {"follow", no_argument, NULL, 'f'},
    {"gpu-time-by", required_argument, NULL, OPTION_GPU_TIME},
    {"live", no_argument, NULL, OPTION_LIVE},
    {"this-node", no_argument, NULL, OPTION_THIS_NODE},
    {"via", required_argument, NULL, OPTION_VIA},
    {"hosts", required_argument, NULL, OPTION_HOSTS},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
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

static bool parse_positive(const char *verb, const char *flag, const char *text, uint32_t *count)
{
    if (!cli_parse_number(verb, flag, text, count))
        return false;
    if (!*count)
        cli_usage_error(verb, "%s must be at least 1", flag);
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

static int priority_named(const char *text, size_t length)
{
    static const char *const names[] = {
        "0|emerg",  "1|alert", "2|crit", "3|err|error", "4|warning|warn|alarm",
        "5|notice", "6|info",  "7|debug"};
    AUTO_FREE char *name = string_copy_n(text, length);
    ARRAY_FOREACH(each, names)
        if (string_matches(name, *each))
            return (int)(each - names);
    return -1;
}

/* As in journalctl, one level stands for itself and all that are more urgent. */
static bool parse_priorities(const char *verb, const char *text, uint32_t *priorities)
{
    AUTO_FREE char *lower = string_lower(text);
    const char *range = string_equals(lower, "note") ? "notice..debug" : lower;
    const char *dots = strstr(range, "..");
    const int from = dots ? priority_named(range, dots - range) : LOG_EMERG;
    const int to = priority_named(dots ? dots + strlen("..") : range, SIZE_MAX);
    if (from < 0 || to < 0) {
        cli_usage_error(verb,
                        "--priority takes alarm, note, a level such as err or 3, or a range "
                        "such as 3..4, not '%s'",
                        text);
        return false;
    }
    *priorities = (2U << MAX(from, to)) - (1U << MIN(from, to));
    return true;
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

static bool apply_live_option(struct live_options *live, const char *verb, int option)
{
    if (!live) {
        cli_usage_error(verb, "only job takes --live and its options");
        return false;
    }
    live->is_on |= option == OPTION_LIVE;
    live->is_this_node |= option == OPTION_THIS_NODE;
    if (option == OPTION_VIA)
        return parse_name(verb, "--via", optarg, &live->via);
    if (option == OPTION_HOSTS)
        return parse_name(verb, "--hosts", optarg, &live->hosts);
    return option != OPTION_TIMEOUT ||
           cli_parse_duration(verb, "--timeout", optarg, &live->timeout);
}

static bool apply_option(struct query *query, const char *verb, int option)
{
    switch (option) {
    case 'S':
        return parse_moment(verb, "--since", optarg, &query->filter.since_us);
    case 'U':
        return parse_moment(verb, "--until", optarg, &query->filter.until_us);
    case 'n':
        return parse_positive(verb, "-n", optarg, &query->filter.latest);
    case OPTION_PID:
        return parse_positive(verb, "--pid", optarg, &query->filter.pid);
    case 'p':
        return parse_priorities(verb, optarg, &query->filter.priorities);
    case 'f':
        query->follow = true;
        return true;
    case OPTION_GPU_TIME:
        return parse_name(verb, "--gpu-time-by", optarg, &query->gpu_time_by);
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
    case OPTION_LIVE ... OPTION_TIMEOUT:
        return apply_live_option(query->live, verb, option);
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
    if (query->group && !query->is_list)
        return "only list takes --group";
    if ((query->follow || query->gpu_time_by) && !query->is_list)
        return "only list takes --follow and --gpu-time-by";
    if (query->group + query->follow + (query->gpu_time_by != NULL) > 1)
        return "give only one of --follow, --group and --gpu-time-by";
    if (query->follow && (query->filter.newest_first || query->filter.until_us))
        return "--follow goes with neither --reverse nor --until";
    if (query->follow && query->reads_exports)
        return "--follow needs a journal, and cannot follow exported JSON";
    if (query->download && !query->may_download)
        return "only show takes --debuginfod";
    const struct live_options *live = query->live;
    if (live && !live->is_on && (live->is_this_node || live->via || live->hosts || live->timeout))
        return "--via, --hosts, --timeout and --this-node need --live";
    if (live && live->is_on &&
        (query->source.directory || query->source.files.count || query->filter.since_us ||
         query->filter.until_us))
        return "--live reads no journal, so it takes no -D, --file, --since or --until";
    return NULL;
}

bool query_parse(struct query *query, int argc, char **argv, const char *help, int *status)
{
    *status = EXIT_USAGE;
    for (int option; (option = cli_next_option(argc, argv, "S:U:n:1rD:p:fh", options)) != -1;) {
        if (option == 'h') {
            *status = cli_print(help);
            return false;
        }
        if (!apply_option(query, argv[0], option))
            return false;
    }
    size_t exports = 0;
    VEC_FOREACH(path, &query->source.files)
        exports += export_is_meant_by(*path) || (exports && eaccess(*path, R_OK) < 0);
    query->reads_exports = exports > 0;
    const char *contradiction = exports && exports < query->source.files.count
                                    ? "give --file either journal files or exported JSON, not both"
                                    : contradiction_in(query);
    if (contradiction)
        cli_usage_error(argv[0], "%s", contradiction);
    return !contradiction;
}

void query_clear(struct query *query)
{
    string_list_clear(&query->source.files);
    free(query->user_id);
}
