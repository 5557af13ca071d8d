/* mlmon daemon: the service. */
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "cli/watch_options.h"
#include "model/request.h"

static const char help[] =
    "usage: mlmon daemon [OPTION...]\n"
    "\n"
    "Watches every process of this PID namespace, and logs hangs, crashes and failed\n"
    "loads to the journal. Needs root.\n"
    "\n"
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

    static const int stop_signals[] = {SIGTERM, SIGINT};
    sigset_t blocked;
    sigemptyset(&blocked);
    ARRAY_FOREACH(signal, stop_signals)
        sigaddset(&blocked, *signal);
    sigprocmask(SIG_BLOCK, &blocked, NULL);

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
