#include "worker/worker_main.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "model/records.h"
#include "model/survey.h"
#include "model/worker_protocol.h"
#include "sys/handles.h"
#include "sys/io.h"
#include "worker/analysis.h"
#include "worker/capture/dead.h"
#include "worker/capture/files.h"
#include "worker/capture/gpus.h"
#include "worker/capture/live.h"
#include "worker/capture/modules.h"
#include "worker/capture/patience.h"
#include "worker/capture/proc_threads.h"
#include "worker/capture/targets.h"
#include "worker/confine.h"
#include "worker/journal_answer.h"
#include "worker/live_steps.h"
#include "worker/requester.h"
#include "worker/sample_task.h"
#include "worker/stack/python/python.h"
#include "worker/trace_calls.h"
#include "worker/trace_futexes.h"

#define MAX_RECORDS_SIZE (64 * MIB)

/* Takes the line. */
static int send_line(char *line)
{
    const int result = io_write_all(STDOUT_FILENO, line, strlen(line));
    free(line);
    return result ?: io_write_all(STDOUT_FILENO, "\n", 1);
}

/* No process leaves a worker any other way, so a new field is masked without asking. */
static char *report_of(struct process *process)
{
    schema_mask(&process_schema, process);
    return schema_to_text(&process_schema, process);
}

/* Sent before a step that may never return. */
static int send_what_is_known(struct snapshot *snapshot)
{
    AUTO(process_clear) struct process process = {0};
    analyse_without_stacks(snapshot, &process);
    return send_line(report_of(&process));
}

static int send_everything(struct snapshot *snapshot, struct cursor records)
{
    AUTO(known_names_clear) struct known_names names = {0};
    AUTO(process_clear) struct process process = {0};
    snapshot->known_names = known_names_read_records(records, &names) ? &names : NULL;
    analyse(snapshot, records, &process);
    AUTO_FREE char *report = report_of(&process);
    if (!TAKE(snapshot->known_names))
        return send_line(TAKE(report));
    AUTO_FREE char *json = schema_to_text(&known_names_schema, &names);
    return send_line(string_format("%s%c%s", report, BEFORE_KNOWN_NAMES, json));
}

static int send_calls(struct snapshot *snapshot, struct cursor records)
{
    AUTO(process_clear) struct process process = {0};
    trace_analyse_calls(snapshot, records, &process);
    return send_line(report_of(&process));
}

static int read_live(uint32_t pid, struct cursor records, enum worker_task task)
{
    const bool wants_stacks = task != TASK_GLANCE;
    AUTO(snapshot_clear)
    struct snapshot snapshot = {.wants_evidence = task == TASK_EXAMINE || task == TASK_GLANCE,
                                .skips_c_library_source = task == TASK_BRIEF_DUMP};
    AUTO(live_capture_clear) struct live_capture capture = LIVE_CAPTURE(&snapshot, live_describe);
    int result = live_list_threads(&capture, pid) ?: requester_may_trace(records, capture.proc_fd);
    if (result == 0 && wants_stacks)
        result = send_what_is_known(&snapshot);
    /* Asked again, since it may have called exec meanwhile. */
    result = result ?: live_open_memory(&capture) ?: requester_may_trace(records, capture.proc_fd);
    if (result < 0)
        return result;
    if (wants_stacks) {
        live_copy_stacks(&capture);
        live_find_modules(&capture);
    }
    targets_capture(&snapshot, capture.proc_fd);

    AUTO_CLOSE int own_fds = -1;
    result = live_become_user(&capture, &own_fds);
    if (result == 0 && !wants_stacks)
        result = confine_system_calls();
    result = result ?: send_what_is_known(&snapshot);
    if (result < 0 || !wants_stacks)
        return result;
    return live_open_files(&capture, &own_fds) ?: send_everything(&snapshot, records);
}

static int read_python(uint32_t pid, struct cursor records, process_describer describer,
                       bool wants_locals)
{
    AUTO(snapshot_clear)
    struct snapshot snapshot = {.wants_only_python = true, .wants_locals = wants_locals};
    AUTO(live_capture_clear) struct live_capture capture = LIVE_CAPTURE(&snapshot, describer);
    AUTO_CLOSE int own_fds = -1;
    int result = live_list_threads(&capture, pid)
                     ?: requester_may_trace(records, capture.proc_fd)
                     ?: live_open_memory(&capture)
                     ?: requester_may_trace(records, capture.proc_fd);
    if (result < 0)
        return result;
    python_drop_other_modules(&snapshot);
    live_find_modules(&capture);
    result = live_become_user(&capture, &own_fds) ?: live_open_files(&capture, &own_fds);
    if (result < 0)
        return result;
    AUTO(process_clear) struct process process = {0};
    analyse_python(&snapshot, &process);
    return send_line(report_of(&process));
}

static bool is_directory(int fd)
{
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0 &&
           S_ISDIR(status.stx_mode);
}

static int read_dead(struct cursor records, int fd_count,
                     int (*send)(struct snapshot *snapshot, struct cursor records))
{
    AUTO(snapshot_clear) struct snapshot snapshot = {0};
    int result = dead_capture(records, &snapshot) ?: send_what_is_known(&snapshot);
    if (result < 0)
        return result;

    /* A process can die before its root is opened. Its files are usually the host's, too. */
    int roots[3], kept[MAX_WORKER_FDS];
    struct file_sources sources = {.roots = roots, .kept = kept};
    for (int fd = FIRST_WORKER_FD; fd < FIRST_WORKER_FD + fd_count; fd++) {
        if (fd == FIRST_WORKER_FD && is_directory(fd))
            roots[sources.root_count++] = fd;
        else
            kept[sources.kept_count++] = fd;
    }
    sources.has_own_root = sources.root_count > 0;
    static const char *const host_roots[] = {"/proc/1/root", "/"};
    ARRAY_FOREACH(path, host_roots) {
        roots[sources.root_count] = open(*path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        sources.root_count += roots[sources.root_count] >= 0;
    }

    AUTO_CLOSE int own_fds = open_own_fds();
    /* The root comes with its mount namespace. */
    int users = sources.has_own_root ? ioctl(FIRST_WORKER_FD + 1, NS_GET_USERNS) : -1;
    result = confine_to_user(&snapshot.process.credentials, (struct job_place){roots[0], users});
    closep(&users);
    if (result < 0)
        return result;
    dead_find_modules(&snapshot, &sources);
    modules_open_handles(&snapshot, own_fds);
    closep(&own_fds);
    for (size_t i = 0; i < sources.root_count; i++)
        close(roots[i]);
    for (size_t i = 0; i < sources.kept_count; i++)
        close(kept[i]);
    return confine_system_calls() ?: send(&snapshot, records);
}

/* The input is the process's detail, and then the library's mapping. */
static int survey(uint32_t pid, struct cursor records)
{
    struct record process, library;
    if (!record_next(&records, &process) || !record_next(&records, &library))
        return -EBADMSG;
    const struct credentials credentials = RECORD_AS(process_detail, &process).credentials;
    const struct file_key key = RECORD_AS(mapping_record, &library).file;

    AUTO_CLOSE int own_fds = open_own_fds();
    int users = handle_in_proc(pid, "ns/user", O_RDONLY);
    int result = confine_to_user(&credentials, (struct job_place){-1, users});
    closep(&users);
    AUTO_CLOSE int fd = result ?: file_open_patiently(own_fds, FIRST_WORKER_FD, key.device);
    closep(&own_fds);
    if (fd < 0)
        return fd;
    if (!file_has_key(fd, &key))
        return -ESTALE;

    struct survey found = {0};
    result = confine_system_calls();
    if (result < 0)
        return result;
    result = python_survey(fd, &found);
    found.has_python_walk = result == 0;
    found.is_interpreter = result == 0 || result == -EOPNOTSUPP;
    return send_line(survey_to_text(&found));
}

static int search_file(struct cursor input, int root, enum search_goal goal)
{
    AUTO(search_clear) struct search search = {0};
    return trace_search_file(input, FIRST_WORKER_FD, root, goal, &search)
               ?: send_line(schema_to_text(&search_schema, &search));
}

static int list_gpus(void)
{
    AUTO(gpu_list_clear) struct gpu_list list = {0};
    const int result =
        confine_to_user(&(struct credentials){.uid = NOBODY, .gid = NOBODY}, OWN_PLACE);
    if (result < 0)
        return result;
    gpus_capture(&list);
    return send_line(schema_to_text(&gpu_list_schema, &list));
}

static int run_task(int argc, char **argv)
{
    if (argc != 4)
        return EINVAL;
    const long task = strtol(argv[1], NULL, 10), fd_count = strtol(argv[3], NULL, 10);
    const uint32_t pid = strtoul(argv[2], NULL, 10);
    prctl(PR_SET_NAME, WORKER_NAME);
    io_close_range(FIRST_WORKER_FD + (int)fd_count, -1);
    confine_resources();

    AUTO_TEXT struct text input = {0};
    const int result = io_read_all(STDIN_FILENO, MAX_RECORDS_SIZE, &input);
    const struct cursor records = cursor_over(input.data, input.length);
    if (result < 0)
        return -result;
    if (task == TASK_DEATH || task == TASK_CALLS)
        return -read_dead(records, (int)MIN(fd_count, MAX_WORKER_FDS),
                          task == TASK_DEATH ? send_everything : send_calls);
    if (task == TASK_MATCHES || task == TASK_CLOSE_NAMES)
        return -search_file(records, fd_count > 1 ? FIRST_WORKER_FD + 1 : -1,
                            task == TASK_MATCHES ? SEARCH_MATCHES : SEARCH_CLOSE_NAMES);
    if (task == TASK_JOURNAL)
        return -journal_answer_send(records, FIRST_WORKER_FD);
    if (task == TASK_FUTEX_PYTHON || task == TASK_FUTEX_STACKS)
        return -trace_futexes(task, pid, records);
    if (task == TASK_SAMPLE)
        return -sampler_run(pid, records, fd_count ? live_describe : proc_describe);
    if (task == TASK_GPUS)
        return -list_gpus();
    if (task == TASK_SURVEY)
        return -survey(pid, records);
    if (task == TASK_PYTHON_DUMP || task == TASK_LOCALS_DUMP)
        return -read_python(pid, records, fd_count ? live_describe : proc_describe,
                            task == TASK_LOCALS_DUMP);
    return -read_live(pid, records, task);
}

int worker_main(int argc, char **argv)
{
    patience_skip(getenv(SILENT_VARIABLE));
    const int status = run_task(argc, argv);
    if (patience_lost_on())
        send_line(string_format(SILENT_LINE "%u", patience_lost_on()));
    return status;
}
