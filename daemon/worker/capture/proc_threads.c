#include "worker/capture/proc_threads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "sys/io.h"
#include "sys/proc_stat.h"

#define MAX_STATUS_SIZE MIB

DEFINE_POINTER_CLEANUP(DIR *, closedir)

static bool read_thread_file(int tasks, uint32_t tid, const char *name, struct text *text)
{
    AUTO_FREE char *path = string_format("%u/%s", tid, name);
    return io_read_file(tasks, path, MAX_STATUS_SIZE, text) == 0 && text->data;
}

static bool read_stat(int tasks, uint32_t tid, size_t field_count, struct stat_line *line)
{
    AUTO_TEXT struct text text = {0};
    return read_thread_file(tasks, tid, "stat", &text) &&
           proc_stat_parse(text.data, field_count, line);
}

static size_t read_ids(const char *status, const char *label, uint32_t *ids, size_t limit)
{
    char *at = strstr(status, label), *end;
    size_t count = 0;
    for (at = at ? at + strlen(label) : NULL; at && count < limit; at = end) {
        ids[count] = strtoul(at, &end, 10);
        if (end == at)
            break;
        count++;
    }
    return count;
}

/* glibc keeps this list at one place in each thread's pthread_t. musl registers none. */
static uint64_t robust_list_of(uint32_t tid)
{
    uint64_t head = 0, size;
    syscall(SYS_get_robust_list, tid, &head, &size);
    return head;
}

static int describe_process(int tasks, uint32_t pid, struct text *records)
{
    struct stat_line line;
    AUTO_TEXT struct text status = {0};
    uint32_t group_id, uids[2], gids[2];
    if (!read_stat(tasks, pid, STAT_FIELDS, &line) ||
        !read_thread_file(tasks, pid, "status", &status) ||
        !read_ids(status.data, "\nTgid:", &group_id, 1) || group_id != pid ||
        read_ids(status.data, "\nUid:", uids, 2) + read_ids(status.data, "\nGid:", gids, 2) != 4)
        return -ESRCH;
    if (!robust_list_of(pid))
        return -EOPNOTSUPP;
    const uint64_t *field = line.fields;
    struct process_detail process = {
        .sample = {{RECORD_PROCESS_DETAIL, sizeof(process), pid},
                   .start_ns = field[STAT_START] * (1000000000 / sysconf(_SC_CLK_TCK)),
                   .exec_count = field[STAT_STACK], /* which each exec moves */
                   .parent_pid = field[STAT_PARENT],
                   .live_tid = pid,
                   .uid = uids[0],
                   .thread_count = field[STAT_THREADS]},
        .credentials = {uids[1], gids[1]},
        .arguments_start = field[STAT_ARGUMENTS],
        .arguments_end = field[STAT_ARGUMENTS_END],
        .environment_start = field[STAT_ENVIRONMENT],
        .environment_end = field[STAT_ENVIRONMENT_END],
        .code_start = field[STAT_CODE],
        .stack_start = field[STAT_STACK],
    };
    memcpy(process.sample.comm, line.comm, COMM_SIZE);
    process.credentials.group_count =
        read_ids(status.data, "\nGroups:", process.credentials.groups, MAX_GROUPS);
    text_append(records, &process, sizeof(process));
    return 0;
}

static enum thread_state state_of(char letter)
{
    return letter == 'R'          ? THREAD_RUNNING
           : letter == 'D'        ? THREAD_DISK
           : strchr("tT", letter) ? THREAD_PAUSED
           : strchr("XZ", letter) ? THREAD_EXITING
                                  : THREAD_SLEEPING;
}

static void describe_thread(int tasks, uint32_t pid, uint32_t tid, uint64_t list_offset,
                            struct text *records)
{
    struct stat_line line;
    if (!read_stat(tasks, tid, STAT_FIRST_NUMBER, &line))
        return;
    struct thread_detail thread = {
        .sample = {{RECORD_THREAD_DETAIL, sizeof(thread), pid}, tid, .state = state_of(line.state)},
        .thread_pointer = robust_list_of(tid) - list_offset,
        .own_tid = tid};
    memcpy(thread.comm, line.comm, COMM_SIZE);
    text_append(records, &thread, sizeof(thread));
}

int proc_describe(uint32_t pid, bool with_threads, struct text *records)
{
    AUTO_FREE char *path = string_format("/proc/%u/task", pid);
    AUTO(closedirp) DIR *tasks = opendir(path);
    const int result = tasks ? describe_process(dirfd(tasks), pid, records) : -ESRCH;
    if (result < 0 || !with_threads)
        return result;
    const uint64_t list_offset = robust_list_of(0) - pthread_self();
    for (const struct dirent *entry; (entry = readdir(tasks));)
        if (entry->d_name[0] != '.')
            describe_thread(dirfd(tasks), pid, strtoul(entry->d_name, NULL, 10), list_offset,
                            records);
    return 0;
}
