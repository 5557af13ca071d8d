#include "service/dump.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/log.h"
#include "probe/waits.h"
#include "service/workers.h"

struct dump {
    struct workers *workers;
    struct process *process;
    uint32_t pid;
    bool is_done;
    int result;
};

static int on_child_signal(UNUSED sd_event_source *source,
                           UNUSED const struct signalfd_siginfo *info, void *context)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        workers_reap(((struct dump *)context)->workers, pid, status);
    return 0;
}

static void on_read(void *context, const struct worker_result *result)
{
    struct dump *dump = context;
    dump->is_done = true;
    if (result->error == -ESRCH)
        dump->result =
            log_failure(ESRCH, "no live user process has the pid %u: find it with ps", dump->pid);
    else if (!worker_result_to_process(result, dump->process))
        dump->result = log_failure(EIO, "cannot read pid %u: the worker %s", dump->pid,
                                   string_or(result->failure, "wrote nonsense"));
}

int dump_process(uint32_t pid, struct process *process)
{
    struct probe_setup setup;
    AUTO(waits_closep) struct waits_bpf *waits = NULL;
    int result = probe_setup_init(&setup, 0) ?: waits_open(&setup, &waits);
    if (result < 0)
        return result;

    workers_prepare_process();
    struct dump dump = {.process = process, .pid = pid};
    AUTO(sd_event_unrefp) sd_event *loop = NULL;
    result = sd_event_new(&loop);
    if (result >= 0)
        result = sd_event_add_signal(loop, NULL, SIGCHLD, on_child_signal, &dump);
    if (result < 0)
        return log_failure(result, "cannot start the event loop: %m");

    const int describer = waits_describer_fd(waits);
    dump.workers = workers_new(loop);
    workers_submit(dump.workers, &(struct worker_request){.task = TASK_DUMP,
                                                          .pid = pid,
                                                          .fds = &describer,
                                                          .fd_count = 1,
                                                          .done = on_read,
                                                          .context = &dump});
    while (!dump.is_done && sd_event_run(loop, UINT64_MAX) >= 0)
        continue;
    workers_free(dump.workers);
    return dump.result;
}
