/* mlmon run: watch one command. */
#include "cli/command.h"
#include "cli/watch_options.h"

static const char help[] =
    "usage: mlmon run [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs a command, reports its hangs and crashes and those of its descendants on\n"
    "stderr, and exits with its status. Needs root; under sudo, the command runs as\n"
    "the user who called.\n"
    "\n" WATCH_OPTIONS_HELP;

struct run {
    struct service *service;
    struct command command;
    int exit_status;
};

static void on_child_exit(void *context, pid_t pid, int status)
{
    struct run *run = context;
    if (pid != run->command.pid)
        return;
    run->command.pid = 0;
    run->exit_status = command_exit_status(status);
    service_stop(run->service);
}

int verb_run(int argc, char **argv)
{
    struct run run = {0};
    AUTO(watch_options_clear)
    struct watch_options options = {.service = {.only_descendants = true,
                                                .target = SINK_STDERR_TEXT,
                                                .on_child_exit = on_child_exit,
                                                .context = &run}};
    const int status = watch_options_parse(argc, argv, help, &options);
    if (status >= 0)
        return status;
    if (optind == argc)
        return cli_usage_error(argv[0], "no command was given");

    command_prepare(&run.command, argv + optind);
    options.config.watch_kernel_log = false;
    if (service_open(&options.service, &options.config, &run.service) < 0)
        return EXIT_FAILURE;
    run.exit_status = command_start(&run.command, service_loop(run.service));
    if (run.exit_status == 0 && service_run(run.service) < 0)
        run.exit_status = EXIT_FAILURE;
    command_finish(&run.command);
    service_close(run.service);
    return run.exit_status;
}
