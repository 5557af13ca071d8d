/* mlmon run: watch one command. */
#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/watch_options.h"
#include "sys/timer.h"

#define EXIT_HUNG 124 /* as timeout(1) */
#define DEFAULT_KILL_AFTER (10 * SECOND)
#define KILL_PATIENCE (5 * SECOND)
#define ENDING_POLL (100 * MILLISECOND)

static const char help[] =
    "usage: mlmon run [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs a command, reports its hangs and crashes and those of its descendants on\n"
    "stderr, and exits with its status. Needs root; under sudo, the command runs as\n"
    "the user who called.\n"
    "\n"
    "      --end-on-hang      after a hang's alarm, send them all SIGTERM and exit with 124\n"
    "      --kill-after TIME  send SIGKILL to what is left after this long "
    "(10s)\n" WATCH_OPTIONS_HELP;

struct run {
    const struct watch_options *options;
    struct service *service;
    struct command command;
    int exit_status;
    sd_event_source *ending; /* once a hang has started that */
    uint64_t kill_at;
};

static void on_child_exit(void *context, pid_t pid, int status)
{
    struct run *run = context;
    if (pid != run->command.pid)
        return;
    run->command.pid = 0;
    if (run->ending)
        return;
    run->exit_status = command_exit_status(status);
    service_stop(run->service);
}

/* Returns how many there are. Signal 0 only counts. */
static size_t signal_descendants(const struct run *run, int number)
{
    id_list pids = {0};
    size_t count = 0;
    service_list_processes(run->service, &pids);
    VEC_FOREACH(pid, &pids)
        count += kill((pid_t)pid->id, number) == 0;
    VEC_FREE(&pids);
    return count;
}

static int on_ending_poll(sd_event_source *timer, UNUSED uint64_t time, void *context)
{
    struct run *run = context;
    const uint64_t now = clock_monotonic();
    const size_t left = signal_descendants(run, now >= run->kill_at ? SIGKILL : 0);
    if (left && now < run->kill_at + KILL_PATIENCE) {
        timer_advance(timer, now + ENDING_POLL);
        return 0;
    }
    if (left)
        log_warning("SIGKILL has not ended %zu of the job's processes: they wait in the kernel",
                    left);
    service_stop(run->service);
    return 0;
}

static void on_hang(void *context)
{
    struct run *run = context;
    if (!run->options->ends_on_hang || run->ending || !run->command.pid)
        return;
    log_info("ending the command, as --end-on-hang asks");
    run->exit_status = EXIT_HUNG;
    run->kill_at = clock_monotonic() + run->options->kill_after;
    run->ending = timer_add(service_loop(run->service), on_ending_poll, run);
    service_expect_own_signals(run->service);
    signal_descendants(run, SIGTERM);
    signal_descendants(run, SIGCONT);
    timer_advance(run->ending, 0);
}

int verb_run(int argc, char **argv)
{
    struct run run = {0};
    AUTO(watch_options_clear)
    struct watch_options options = {.service = {.only_descendants = true,
                                                .target = SINK_STDERR_TEXT,
                                                .on_child_exit = on_child_exit,
                                                .on_hang = on_hang,
                                                .context = &run},
                                    .kill_after = DEFAULT_KILL_AFTER};
    run.options = &options;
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
    sd_event_source_disable_unref(run.ending);
    command_finish(&run.command);
    service_close(run.service);
    return run.exit_status;
}
