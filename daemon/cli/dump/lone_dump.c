#include "cli/dump/lone_dump.h"

#include "base/log.h"
#include "pool/lone_worker.h"
#include "probe/waits.h"

struct dump {
    struct process *process;
    uint32_t pid;
    int describer, result;
};

static void on_read(void *context, const struct worker_result *result)
{
    struct dump *dump = context;
    if (result->error == -EOPNOTSUPP && dump->describer < 0)
        dump->result = result->error;
    else if (result->error == -ESRCH)
        dump->result =
            log_failure(ESRCH, "no live user process has the pid %u: find it with ps", dump->pid);
    else if (!worker_result_to_process(result, dump->process))
        dump->result = log_failure(EIO, "cannot read pid %u: the worker %s", dump->pid,
                                   string_or(result->failure, "wrote nonsense"));
}

static int run_worker(uint32_t pid, enum dump_depth depth, int describer, struct process *process)
{
    struct dump dump = {process, pid, describer};
    return lone_worker_run(&(struct worker_request){.task = dump_task(depth),
                                                    .pid = pid,
                                                    .fds = &describer,
                                                    .fd_count = describer >= 0,
                                                    .done = on_read,
                                                    .context = &dump})
               ?: dump.result;
}

int dump_process(uint32_t pid, enum dump_depth depth, struct process *process)
{
    const int result = depth >= DUMP_PYTHON ? run_worker(pid, depth, -1, process) : -EOPNOTSUPP;
    if (result != -EOPNOTSUPP)
        return result;
    struct probe_setup setup;
    AUTO(waits_closep) struct waits_bpf *waits = NULL;
    return probe_setup_init(&setup, 0)
               ?: waits_open_describer(&setup, &waits)
               ?: run_worker(pid, depth, waits_describer_fd(waits), process);
}
