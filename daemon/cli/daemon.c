/* mlmon daemon: the service. */
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "cli/watch_options.h"
#include "model/request.h"
#include "service/reload.h"

static const char help[] =
    "usage: mlmon daemon [OPTION...]\n"
    "\n"
    "Watches every process of this PID namespace, and logs hangs, crashes and failed\n"
    "loads to the journal. Needs root. SIGHUP reloads the configuration.\n"
    "\n"
    "      --check            only check the configuration\n"
    "      --metrics-file PATH\n"
    "                         keep Prometheus metrics in this file\n"
    "      --on-incident 'PROGRAM ARG...'\n"
    "                         run this, with no shell, with each incident's JSON on stdin\n"
    "      --on-lasting-hang 'PROGRAM ARG...'\n"
    "                         the same, once, for a hang whose alarm still stands\n"
    "      --lasting-hang-after TIME\n"
    "                         after this long (15m)\n"
    "      --on-incident-timeout TIME\n"
    "                         kill either program after this long (30s)\n"
    "      --admin-group NAME let this group see every user's processes and "
    "incidents\n" WATCH_OPTIONS_HELP;

static int on_stop_signal(UNUSED sd_event_source *source,
                          UNUSED const struct signalfd_siginfo *info, void *service)
{
    sd_notify(false, "STOPPING=1");
    service_stop(service);
    return 0;
}

static int on_reload_signal(UNUSED sd_event_source *source,
                            UNUSED const struct signalfd_siginfo *info, void *reload)
{
    reload_begin(reload);
    return 0;
}

static int print_files(const struct config *config)
{
    AUTO_TEXT struct text lines = {0};
    VEC_FOREACH(path, &config->files) {
        AUTO_FREE char *name = string_printable(*path);
        text_format(&lines, "%s is good\n", name);
    }
    return cli_print(string_or(lines.data, "There is no " CONFIG_PATH ": the defaults apply.\n"));
}

static int serve(struct watch_options *options)
{
    static struct reload reload;
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    sigprocmask(SIG_BLOCK, &handled, NULL);

    AUTO(service_closep) struct service *service = NULL;
    if (service_open(&options->service, &options->config, &service) < 0)
        return EXIT_FAILURE;
    reload = (struct reload){service, &options->source};
    sd_event *loop = service_loop(service);
    sd_event_add_signal(loop, NULL, SIGTERM, on_stop_signal, service);
    sd_event_add_signal(loop, NULL, SIGINT, on_stop_signal, service);
    sd_event_add_signal(loop, NULL, SIGHUP, on_reload_signal, &reload);
    sd_notify(false, "READY=1");
    sd_event_set_watchdog(loop, true);
    if (isatty(STDERR_FILENO))
        log_info("watching; read incidents with 'mlmon list' or 'journalctl -t mlmon'");
    return service_run(service) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int verb_daemon(int argc, char **argv)
{
    /* Never cleared: a reload that is stuck on a file uses it to the end. */
    static struct watch_options options = {
        .service = {.target = SINK_JOURNAL, .socket_path = CONTROL_SOCKET},
        .source.is_for_daemon = true,
    };
    const int status = watch_options_parse(argc, argv, help, &options);
    if (status >= 0)
        return status;
    if (optind < argc)
        return cli_usage_error(argv[0], "unexpected argument %s", argv[optind]);
    return options.only_check ? print_files(&options.config) : serve(&options);
}
