#include "cli/private_service.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/client.h"
#include "config/config_files.h"
#include "service/service.h"
#include "sys/io.h"

static int on_client_gone(sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                          void *service)
{
    service_stop(service);
    return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static int serve(const char *path, int lifeline)
{
    AUTO(config_clear) struct config config = {0};
    AUTO_FREE char *error = config_load(&(struct config_source){0}, &config);
    if (error)
        log_warning("%s", error);
    /* Looking at a node should not slow its system calls. */
    config.watch_exceptions = config.watch_exits = config.watch_loads = config.quote_stderr =
        config.watch_kernel_log = config.sample_jobs = false;
    const struct service_options options = {.target = SINK_NOWHERE, .socket_path = path};
    AUTO(service_closep) struct service *service = NULL;
    if (service_open(&options, &config, &service) < 0)
        return EXIT_FAILURE;
    /* The client's reader must see its output end when the client does. */
    AUTO_CLOSE int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    sd_event_add_io(service_loop(service), NULL, lifeline, EPOLLIN, on_client_gone, service);
    send(lifeline, "", 1, MSG_NOSIGNAL);
    return service_run(service) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Returns its socket. */
static char *start_service(void)
{
    AUTO_FREE char *path =
        string_format("@mlmon-%d-%llu", getpid(), (unsigned long long)clock_monotonic());
    int lifeline[2];
    const pid_t pid =
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) < 0 ? -1 : fork();
    if (pid < 0) {
        log_failure(errno, "cannot start the probes: %m");
        return NULL;
    }
    close(lifeline[pid == 0 ? 0 : 1]);
    if (pid == 0) {
        setsid();
        _exit(serve(path, lifeline[1]));
    }
    /* Our end stays open for as long as we live. */
    char ready;
    return read(lifeline[0], &ready, 1) == 1 ? TAKE(path) : NULL;
}

const char *read_node_from_any_service(struct node *node)
{
    static const char *socket_path = CONTROL_SOCKET;
    AUTO_FREE char *refusal = NULL;
    int result = client_node(socket_path, node, &refusal);
    if (result == -ENOENT && geteuid() == 0) {
        socket_path = start_service();
        if (!socket_path)
            return NULL;
        result = client_node(socket_path, node, &refusal);
    }
    if (result < 0)
        cli_explain_service_error(result, refusal);
    return result < 0 ? NULL : socket_path;
}
