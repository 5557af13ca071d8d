#include "cli/watch_options.h"

#include "base/log.h"

enum {
    OPTION_CONFIG = 0x100,
    OPTION_CHECK,
    OPTION_JSON,
    OPTION_END_ON_HANG,
    OPTION_KILL_AFTER,
    OPTION_FIRST_KEY,
};

/* The flags that stand for a key of the configuration. */
static const struct key_flag {
    const char *flag, *key;
    const char *value;    /* NULL if the flag takes one */
    bool is_about_a_file; /* a bad value is then a failure, and not a usage error */
} key_flags[] = {
    {"--hang-after", "hang-after"},
    {"--stall-after", "stall-after"},
    {"--no-dlopen", "dlopen", "no"},
    {"--no-exceptions", "exceptions", "no"},
    {"--no-exits", "exits", "no"},
    {"--no-sampling", "sampling", "no"},
    {"--no-stderr", "stderr", "no"},
    {"--rules", "rules", .is_about_a_file = true},
    {"--admin-group", "admin-group"},
    {"--metrics-file", "metrics-file", .is_about_a_file = true},
    {"--on-incident", "on-incident", .is_about_a_file = true},
    {"--on-incident-timeout", "on-incident-timeout"},
    {"--on-lasting-hang", "on-lasting-hang", .is_about_a_file = true},
    {"--lasting-hang-after", "lasting-hang-after"},
};

static const struct option other_options[] = {
    {"config", required_argument, NULL, OPTION_CONFIG},
    {"check", no_argument, NULL, OPTION_CHECK},
    {"json", no_argument, NULL, OPTION_JSON},
    {"end-on-hang", no_argument, NULL, OPTION_END_ON_HANG},
    {"kill-after", required_argument, NULL, OPTION_KILL_AFTER},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static int add_flag(const char *verb, const struct key_flag *flag, struct config_source *source)
{
    const struct setting setting = {flag->key, string_or(flag->value, optarg), flag->flag};
    if (config_key_is_for_daemon(flag->key) && !source->is_for_daemon)
        return cli_usage_error(verb, "%s is for the daemon", flag->flag);
    /* Most likely an unset variable in a script. */
    if (!setting.value[strspn(setting.value, " \t")]) {
        cli_usage_error(verb, "%s needs a value", flag->flag);
        return flag->is_about_a_file ? EXIT_FAILURE : EXIT_USAGE;
    }
    AUTO(config_clear) struct config trial = {0};
    AUTO_FREE char *error = flag->is_about_a_file ? NULL : config_set(&trial, &setting);
    if (error)
        return cli_usage_error(verb, "%s: %s", flag->flag, error);
    VEC_PUSH(&source->flags, setting);
    return -1;
}

static int take_option(const char *verb, int option, const char *help,
                       struct watch_options *options)
{
    switch (option) {
    case OPTION_CONFIG:
        options->source.path = optarg;
        return *optarg ? -1 : cli_usage_error(verb, "--config needs a value");
    case OPTION_CHECK:
        options->only_check = true;
        return options->source.is_for_daemon ? -1
                                             : cli_usage_error(verb, "--check is for the daemon");
    case OPTION_END_ON_HANG:
        options->ends_on_hang = true;
        return options->source.is_for_daemon ? cli_usage_error(verb, "--end-on-hang is for run")
                                             : -1;
    case OPTION_KILL_AFTER:
        options->has_kill_after = true;
        return cli_parse_duration(verb, "--kill-after", optarg, &options->kill_after) ? -1
                                                                                      : EXIT_USAGE;
    case OPTION_JSON:
        options->service.target = SINK_STDERR_JSON;
        return -1;
    case OPTION_FIRST_KEY ... OPTION_FIRST_KEY + ARRAY_SIZE(key_flags) - 1:
        return add_flag(verb, &key_flags[option - OPTION_FIRST_KEY], &options->source);
    case 'h':
        return cli_print(help);
    default:
        return EXIT_USAGE;
    }
}

int watch_options_parse(int argc, char **argv, const char *help, struct watch_options *options)
{
    struct option all[ARRAY_SIZE(key_flags) + ARRAY_SIZE(other_options)];
    for (size_t i = 0; i < ARRAY_SIZE(key_flags); i++)
        all[i] = (struct option){key_flags[i].flag + strlen("--"),
                                 key_flags[i].value ? no_argument : required_argument, NULL,
                                 OPTION_FIRST_KEY + (int)i};
    memcpy(all + ARRAY_SIZE(key_flags), other_options, sizeof(other_options));

    options->service.colour = cli_wants_colour(STDERR_FILENO);
    for (int option; (option = cli_next_option(argc, argv, "+h", all)) != -1;) {
        const int status = take_option(argv[0], option, help, options);
        if (status >= 0)
            return status;
    }
    if (options->has_kill_after && !options->ends_on_hang)
        return cli_usage_error(argv[0], "--kill-after needs --end-on-hang");
    AUTO_FREE char *error = config_load(&options->source, &options->config);
    if (error)
        log_error("%s", error);
    return error ? EXIT_FAILURE : -1;
}

void watch_options_clear(struct watch_options *options)
{
    VEC_FREE(&options->source.flags);
    config_clear(&options->config);
}
