#include "cli/trace/stopped_processes.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/vec.h"
#include "sys/io.h"

#define FORGOTTEN_AFTER (2 * SECOND)
#define GUARDIAN_ROUNDS 20
#define GUARDIAN_PAUSE (100 * MILLISECOND)

struct stopped_processes {
    const struct calls_bpf *calls;
    int faults_fd;
    int lifeline_fd; /* the guardian acts once this is closed */
    pid_t guardian;
};

/* The entry must go first, or that of the next hold could be removed. No signal may end mlmon in
 * between. */
static bool release(int held_fd, uint32_t pid)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const bool was_held = bpf_map_delete_elem(held_fd, &pid) == 0;
    if (was_held && pid)
        kill((pid_t)pid, SIGCONT);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return was_held;
}

static void release_all(int held_fd)
{
    for (uint32_t pid; bpf_map_get_next_key(held_fd, NULL, &pid) == 0 && release(held_fd, pid);)
        continue;
}

/* A dying mlmon may close the lifeline before the event that stops processes, hence the rounds. */
static _Noreturn void guard(int held_fd, int lifeline_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "mlmon-guardian");
    dup2(lifeline_fd, STDIN_FILENO);
    dup2(held_fd, STDOUT_FILENO);
    io_close_range(STDERR_FILENO, -1);
    for (char byte; read(STDIN_FILENO, &byte, sizeof(byte)) < 0 && errno == EINTR;)
        continue;
    for (int round = 0; round < GUARDIAN_ROUNDS; round++) {
        release_all(STDOUT_FILENO);
        usleep(GUARDIAN_PAUSE);
    }
    _exit(EXIT_SUCCESS);
}

int stopped_processes_open(const struct calls_bpf *calls, struct stopped_processes **stopped)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int reader = lifeline[0];
    AUTO_CLOSE int writer = lifeline[1];
    const pid_t guardian = fork();
    if (guardian < 0)
        return -errno;
    if (guardian == 0)
        guard(calls_held_fd(calls), reader);
    *stopped = NEW(struct stopped_processes);
    **stopped = (struct stopped_processes){calls, -1, take_fd(&writer), guardian};
    return 0;
}

void stopped_processes_close(struct stopped_processes *stopped)
{
    if (!stopped)
        return;
    stopped_processes_end(stopped);
    /* Unless it has been reaped, and its pid is free for another. */
    if (waitpid(stopped->guardian, NULL, WNOHANG) == 0 && kill(stopped->guardian, SIGKILL) == 0)
        waitpid(stopped->guardian, NULL, 0);
    close(stopped->lifeline_fd);
    free(stopped);
}

int stopped_processes_begin(struct stopped_processes *stopped, pid_t pid)
{
    stopped->faults_fd = calls_hold_at_new_code(stopped->calls, pid);
    return MIN(stopped->faults_fd, 0);
}

void stopped_processes_end(struct stopped_processes *stopped)
{
    if (!stopped)
        return;
    closep(&stopped->faults_fd);
    release_all(calls_held_fd(stopped->calls));
}

void stopped_processes_release(const struct stopped_processes *stopped, uint32_t pid)
{
    if (stopped)
        release(calls_held_fd(stopped->calls), pid);
}

void stopped_processes_release_forgotten(const struct stopped_processes *stopped,
                                         bool (*is_waiting)(void *context, uint32_t pid),
                                         void *context)
{
    const int held_fd = calls_held_fd(stopped->calls);
    VEC(uint32_t) forgotten = {0};
    uint32_t pid;
    for (const uint32_t *key = NULL; bpf_map_get_next_key(held_fd, key, &pid) == 0; key = &pid) {
        uint64_t since_ns;
        if (bpf_map_lookup_elem(held_fd, &pid, &since_ns) == 0 &&
            clock_monotonic() > since_ns / 1000 + FORGOTTEN_AFTER && !is_waiting(context, pid))
            VEC_PUSH(&forgotten, pid);
    }
    VEC_FOREACH(each, &forgotten)
        release(held_fd, *each);
    VEC_FREE(&forgotten);
}
