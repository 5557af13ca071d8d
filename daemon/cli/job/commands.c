#include "cli/job/commands.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "sys/io.h"

#define MAX_AT_ONCE 256
#define MAX_OUTPUT (256 * MIB) /* of them all */
#define STATUS_NOT_FOUND 127

struct running {
    struct command *command;
    pid_t pid;
    uint64_t deadline;
};

void command_add_words(struct command *command, ...)
{
    va_list words;
    va_start(words, command);
    for (const char *word; (word = va_arg(words, const char *));)
        VEC_PUSH(&command->words, string_copy(word));
    va_end(words);
}

/* Inside an allocation, Slurm's variables would shape the step that srun starts. */
static bool is_passed_on(const char *variable, const struct command *command)
{
    if (command->uid)
        return string_matches(variable, "PATH=*|SLURM_CONF*");
    return !string_matches(command->words.items[0], "srun|squeue") ||
           !string_matches(variable, "SLURM*|SRUN_*|SQUEUE_*") ||
           string_matches(variable, "SLURM_CONF*|SLURM_JWT=*");
}

static char **environment_for(const struct command *command)
{
    string_list kept = {0};
    for (char **variable = environ; *variable; variable++)
        if (is_passed_on(*variable, command))
            VEC_PUSH(&kept, *variable);
    VEC_PUSH(&kept, NULL);
    return kept.items;
}

static _Noreturn void execute(struct command *command, int output)
{
    setsid();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    io_close_range(STDERR_FILENO + 1, -1);
    if (command->uid && (setgroups(0, NULL) < 0 || setgid(command->gid) < 0 ||
                         setuid(command->uid) < 0 || chdir("/") < 0)) {
        dprintf(STDERR_FILENO, "cannot become uid %u: %m\n", command->uid);
        _exit(EXIT_FAILURE);
    }
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    VEC_PUSH(&command->words, NULL);
    execvpe(command->words.items[0], command->words.items, environment_for(command));
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", command->words.items[0]);
    _exit(STATUS_NOT_FOUND);
}

static bool start(struct command *command, uint64_t timeout, struct running *running,
                  struct pollfd *input)
{
    int ends[2] = {-1, -1};
    const pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid == 0)
        execute(command, ends[1]);
    if (pid < 0) {
        text_format(&command->output, "cannot start %s: %m\n", command->words.items[0]);
        closep(&ends[0]);
    }
    closep(&ends[1]);
    *running = (struct running){command, pid, clock_monotonic() + timeout};
    *input = (struct pollfd){ends[0], POLLIN};
    return pid > 0;
}

/* One that is late is not waited for: srun may need as long again to give up on a node. */
static void finish(const struct running *running, int fd, bool is_late)
{
    int status = -1;
    close(fd);
    while (!is_late && waitpid(running->pid, &status, WNOHANG) == 0) {
        usleep(MILLISECOND);
        is_late = clock_monotonic() >= running->deadline;
    }
    if (is_late)
        kill(-running->pid, SIGTERM);
    running->command->has_succeeded = status == 0;
}

void commands_run(const command_list *commands, uint64_t timeout)
{
    struct running running[MAX_AT_ONCE];
    struct pollfd inputs[MAX_AT_ONCE];
    size_t started = 0, count = 0, total = 0;
    while (count || started < commands->count) {
        for (; count < MAX_AT_ONCE && started < commands->count; started++)
            count += start(&commands->items[started], timeout, &running[count], &inputs[count]);
        poll(inputs, count, 100);
        for (size_t i = count; i-- > 0;) {
            char bytes[64 * KIB];
            const ssize_t size = inputs[i].revents ? read(inputs[i].fd, bytes, sizeof(bytes)) : -1;
            struct text *output = &running[i].command->output;
            if (size > 0)
                text_append(output, bytes, size);
            total += MAX(size, 0);
            if (total > MAX_OUTPUT)
                text_add(output, "\nthe answers are cut off at 256 MiB\n");
            if (size != 0 && clock_monotonic() < running[i].deadline && total <= MAX_OUTPUT)
                continue;
            finish(&running[i], inputs[i].fd, size != 0);
            running[i] = running[--count];
            inputs[i] = inputs[count];
        }
    }
}

void commands_clear(command_list *commands)
{
    VEC_FOREACH(command, commands) {
        string_list_clear(&command->words);
        free(command->host);
        text_clear(&command->output);
    }
    VEC_FREE(commands);
}
