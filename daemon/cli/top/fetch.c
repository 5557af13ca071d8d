#include "cli/top/fetch.h"

#include <errno.h>

#include "base/alloc.h"
#include "cli/client.h"
#include "cli/top/background.h"
#include "sys/io.h"

static int ask(struct fetch *fetch)
{
    const char *path = fetch->socket_path;
    if (fetch->request.kind == REQUEST_DUMP)
        return client_dump(path, fetch->request.pid, DUMP_FULL, &fetch->process, &fetch->problem);
    if (fetch->request.kind == REQUEST_INCIDENT)
        return client_incident(path, fetch->request.id, &fetch->incident, &fetch->problem);
    return client_node(path, &fetch->node, &fetch->problem);
}

static void hand_over(struct fetch *fetch, int result)
{
    errno = -result;
    if (result < 0 && !fetch->problem)
        fetch->problem = result == -ENOENT ? string_copy("the service is not running")
                                           : string_format("no answer from the service: %m");
    io_write_all(fetch->done_fd, &fetch, sizeof(fetch));
}

static void *work(void *fetch)
{
    hand_over(fetch, ask(fetch));
    return NULL;
}

const struct fetch *fetch_start(const char *socket_path, struct request request, int done_fd)
{
    struct fetch *fetch = NEW(struct fetch);
    *fetch = (struct fetch){socket_path, done_fd, request};
    if (!background_start(work, fetch))
        hand_over(fetch, -EAGAIN);
    return fetch;
}

void fetch_free(struct fetch *fetch)
{
    request_clear(&fetch->request);
    node_clear(&fetch->node);
    process_clear(&fetch->process);
    incident_clear(&fetch->incident);
    free(fetch->problem);
    free(fetch);
}
