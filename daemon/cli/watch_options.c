#include "cli/watch_options.h"

enum {
    OPTION_HANG_AFTER = 0x100,
    OPTION_NO_DLOPEN,
    OPTION_JSON,
};

static const struct option long_options[] = {
    {"hang-after", required_argument, NULL, OPTION_HANG_AFTER},
    {"no-dlopen", no_argument, NULL, OPTION_NO_DLOPEN},
    {"json", no_argument, NULL, OPTION_JSON},
    {"help", no_argument, NULL, 'h'},
    {0},
};

int watch_options_parse(int argc, char **argv, const char *help, struct service_options *options)
{
    options->hang_after = DEFAULT_HANG_AFTER;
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
