#include "cli/watch_options.h"

#include <fcntl.h>
#include <grp.h>

#include "base/io.h"
#include "base/log.h"

#define MAX_RULES_SIZE MIB

enum {
    OPTION_HANG_AFTER = 0x100,
    OPTION_NO_DLOPEN,
    OPTION_NO_STDERR,
    OPTION_RULES,
    OPTION_ADMIN_GROUP,
    OPTION_METRICS_FILE,
    OPTION_ON_INCIDENT,
    OPTION_ON_INCIDENT_TIMEOUT,
    OPTION_JSON,
};

static const struct option long_options[] = {
    {"hang-after", required_argument, NULL, OPTION_HANG_AFTER},
    {"no-dlopen", no_argument, NULL, OPTION_NO_DLOPEN},
    {"no-stderr", no_argument, NULL, OPTION_NO_STDERR},
    {"rules", required_argument, NULL, OPTION_RULES},
    {"admin-group", required_argument, NULL, OPTION_ADMIN_GROUP},
    {"metrics-file", required_argument, NULL, OPTION_METRICS_FILE},
    {"on-incident", required_argument, NULL, OPTION_ON_INCIDENT},
    {"on-incident-timeout", required_argument, NULL, OPTION_ON_INCIDENT_TIMEOUT},
    {"json", no_argument, NULL, OPTION_JSON},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool read_rules(const char *path, struct rules *rules)
{
    AUTO_TEXT struct text text = {0};
    const int result = io_read_file(AT_FDCWD, path, MAX_RULES_SIZE, &text);
    if (result < 0) {
        log_failure(result, "cannot read the rules in %s: %m", path);
        return false;
    }
    if (text.length && strlen(text.data) != text.length) {
        log_error("%s has NUL bytes: save it as UTF-8", path);
        return false;
    }
    AUTO_FREE char *error = rules_parse(rules, string_or(text.data, ""));
    if (error)
        log_error("%s:%s", path, error);
    return !error;
}

static bool read_group(const char *name, struct service_options *options)
{
    const struct group *group = getgrnam(name);
    char *end;
    const unsigned long number = strtoul(name, &end, 10);
    options->admin_group = group ? group->gr_gid : number;
    options->has_admin_group = group || (end != name && !*end && number < UINT32_MAX);
    return options->has_admin_group;
}

int watch_options_parse(int argc, char **argv, const char *help, struct service_options *options,
                        struct rules *rules)
{
    rules_add_builtin(rules);
    options->rules = rules;
    options->quote_stderr = true;
    options->hang_after = DEFAULT_HANG_AFTER;
    options->hook_timeout = DEFAULT_HOOK_TIMEOUT;
    options->watch_loads = true;
    options->colour = cli_wants_colour(STDERR_FILENO);
    for (int option; (option = cli_next_option(argc, argv, "+h", long_options)) != -1;) {
        switch (option) {
        case OPTION_HANG_AFTER:
            if (!cli_parse_duration(argv[0], "--hang-after", optarg, &options->hang_after))
                return EXIT_USAGE;
            if (options->hang_after < SHORTEST_HANG_AFTER)
                return cli_usage_error(argv[0], "--hang-after: '%s' is less than %s", optarg,
                                       duration_format(SHORTEST_HANG_AFTER).text);
            break;
        case OPTION_NO_DLOPEN:
            options->watch_loads = false;
            break;
        case OPTION_NO_STDERR:
            options->quote_stderr = false;
            break;
        case OPTION_RULES:
            if (!read_rules(optarg, rules))
                return EXIT_FAILURE;
            break;
        case OPTION_ADMIN_GROUP:
            if (!options->socket_path)
                return cli_usage_error(argv[0], "--admin-group is for the daemon");
            if (!read_group(optarg, options))
                return cli_usage_error(argv[0], "--admin-group: there is no group '%s'", optarg);
            break;
        case OPTION_METRICS_FILE:
            if (!options->socket_path)
                return cli_usage_error(argv[0], "--metrics-file is for the daemon");
            options->metrics_path = optarg;
            break;
        case OPTION_ON_INCIDENT:
            if (!options->socket_path)
                return cli_usage_error(argv[0], "--on-incident is for the daemon");
            options->hook_line = optarg;
            break;
        case OPTION_ON_INCIDENT_TIMEOUT:
            if (!options->socket_path)
                return cli_usage_error(argv[0], "--on-incident-timeout is for the daemon");
            if (!cli_parse_duration(argv[0], "--on-incident-timeout", optarg,
                                    &options->hook_timeout))
                return EXIT_USAGE;
            if (!options->hook_timeout)
                return cli_usage_error(argv[0], "--on-incident-timeout must be more than 0");
            break;
        case OPTION_JSON:
            options->target = SINK_STDERR_JSON;
            break;
        case 'h':
            return cli_print(help);
        default:
            return EXIT_USAGE;
        }
    }
    return -1;
}
