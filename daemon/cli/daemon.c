/* mlmon daemon: the service. */
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "cli/hook_command.h"
#include "cli/watch_options.h"
#include "model/request.h"
#include "service/metrics_file.h"

static const char help[] =
    "usage: mlmon daemon [OPTION...]\n"
    "\n"
    "Watches every process of this PID namespace, and logs hangs, crashes and failed\n"
    "loads to the journal. Needs root.\n"
    "\n"
    "      --metrics-file PATH\n"
    "                         keep Prometheus metrics in this file\n"
    "      --on-incident 'PROGRAM ARG...'\n"
    "                         run this, with no shell, with each incident's JSON on stdin\n"
    "      --on-incident-timeout TIME\n"
    "                         kill it after this long (30s)\n"
    "      --admin-group NAME let this group see every user's processes and "
    "incidents\n" WATCH_OPTIONS_HELP;

static int on_stop_signal(UNUSED sd_event_source *source,
                          UNUSED const struct signalfd_siginfo *info, void *service)
{
    sd_notify(false, "STOPPING=1");
    service_stop(service);
    return 0;
}

int verb_daemon(int argc, char **argv)
{
    struct service_options options = {.target = SINK_JOURNAL, .socket_path = CONTROL_SOCKET};
    AUTO(rules_clear) struct rules rules = {0};
    const int status = watch_options_parse(argc, argv, help, &options, &rules);
    if (status >= 0)
        return status;
    if (optind < argc)
        return cli_usage_error(argv[0], "unexpected argument %s", argv[optind]);

    AUTO(string_list_clear) string_list hook_command = {0};
    if (options.hook_line && !hook_command_prepare(options.hook_line, &hook_command))
        return EXIT_FAILURE;
    options.hook_command = hook_command.items;
    const int result = options.metrics_path ? metrics_file_check(options.metrics_path) : 0;
    if (result < 0) {
        log_failure(result, "--metrics-file: cannot write %s: %m", options.metrics_path);
        return EXIT_FAILURE;
    }

    static const int stop_signals[] = {SIGTERM, SIGINT};
    sigset_t blocked;
    sigemptyset(&blocked);
    ARRAY_FOREACH(signal, stop_signals)
        sigaddset(&blocked, *signal);
    sigprocmask(SIG_BLOCK, &blocked, NULL);

    options.watch_kernel_log = true;
    AUTO(service_closep) struct service *service = NULL;
    if (service_open(&options, &service) < 0)
        return EXIT_FAILURE;
    ARRAY_FOREACH(signal, stop_signals)
        sd_event_add_signal(service_loop(service), NULL, *signal, on_stop_signal, service);
    sd_notify(false, "READY=1");
    if (isatty(STDERR_FILENO))
        log_info("watching; read incidents with 'mlmon list' or 'journalctl -t mlmon'");
    return service_run(service) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
