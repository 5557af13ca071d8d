#include "service/publish/hook.h"

#include <sys/wait.h>

#include "base/alloc.h"
#include "base/duration.h"
#include "base/log.h"
#include "model/signals.h"
#include "service/publish/hook_echoes.h"
#include "service/publish/hook_process.h"
#include "sys/io.h"
#include "sys/timer.h"

/* An incident of any size is taken when no other is waiting. */
#define MAX_WAITING 64
#define MAX_WAITING_BYTES (16 * MIB)

struct child_exit {
    pid_t pid;
    int status;
};

struct hook {
    const struct config *config;
    const string_list *configured;
    struct blocking_calls *blocking_calls;
    sd_event_source *starter, *deadline;
    string_list waiting; /* JSON, oldest first */
    size_t waiting_bytes;
    uint64_t dropped, dropped_when_logged, failed;
    struct hook_echoes echoes;

    enum {
        HOOK_IDLE,
        HOOK_STARTING,
        HOOK_RUNNING
    } phase;
    VEC(struct child_exit) early_exits; /* reaped before the thread told its pid */
    char *input;                        /* this and what follows are the thread's while it starts */
    string_list command;                /* a copy, since a reload frees the configuration's */
    pid_t pid;
    int error;
};

/* On a thread, since an exec waits for the program's file system. Stdin is a file, so nobody
 * waits for the program to read it. */
static void spawn(void *context)
{
    struct hook *hook = context;
    AUTO_CLOSE int input = io_memory_file(hook->input, strlen(hook->input));
    const pid_t pid = input < 0 ? input : hook_process_start(hook->command.items, input);
    hook->pid = MAX(pid, 0);
    hook->error = MIN(pid, 0);
}

/* Takes `failure`, which is NULL for none. Nobody waits for the killed: they may be stuck. */
static void finish(struct hook *hook, char *failure)
{
    if (hook->pid > 0)
        kill(-TAKE(hook->pid), SIGKILL);
    if (failure) {
        hook->failed++;
        log_warning("the hook %s %s", hook->command.items[0], failure);
        free(failure);
    }
    hook->phase = HOOK_IDLE;
    hook_echoes_mark_end(&hook->echoes, clock_monotonic());
    sd_event_source_set_enabled(hook->deadline, SD_EVENT_OFF);
    timer_advance(hook->starter, 0);
}

void hook_reap(struct hook *hook, pid_t pid, int status)
{
    if (hook->phase == HOOK_STARTING)
        VEC_PUSH(&hook->early_exits, (struct child_exit){pid, status});
    if (hook->phase != HOOK_RUNNING || pid != hook->pid)
        return;
    if (WIFSIGNALED(status)) {
        AUTO_FREE char *signal = signal_name(WTERMSIG(status));
        finish(hook, string_format("died of %s", signal));
    } else {
        finish(hook, status ? string_format("exited with %d", WEXITSTATUS(status)) : NULL);
    }
}

static int on_deadline(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    struct hook *hook = context;
    finish(hook,
           string_format("was killed after %s", duration_format(hook->config->hook_timeout).text));
    return 0;
}

static void on_spawned(void *context)
{
    struct hook *hook = context;
    string_replace(&hook->input, NULL);
    if (hook->error) {
        finish(hook, string_format("could not be started: %s", strerror(-hook->error)));
    } else {
        const uint64_t now = clock_monotonic();
        hook->phase = HOOK_RUNNING;
        hook_echoes_mark_start(&hook->echoes, hook->pid, now);
        timer_advance(hook->deadline, now + hook->config->hook_timeout);
        VEC_FOREACH(child, &hook->early_exits)
            hook_reap(hook, child->pid, child->status);
    }
    VEC_FREE(&hook->early_exits);
}

static void log_drops(struct hook *hook)
{
    const size_t count = hook->dropped - hook->dropped_when_logged;
    if (count)
        log_warning("the hook was not run for %zu incident%s: it could not keep up", count,
                    plural(count));
    hook->dropped_when_logged = hook->dropped;
}

static int on_turn_to_start(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    struct hook *hook = context;
    if (!hook->configured->count) {
        string_list_clear(&hook->waiting);
        hook->waiting_bytes = 0;
    }
    if (hook->phase != HOOK_IDLE || !hook->waiting.count)
        return 0;
    log_drops(hook);
    string_list_clear(&hook->command);
    VEC_FOREACH(word, hook->configured)
        VEC_PUSH(&hook->command, string_copy(*word));
    VEC_PUSH(&hook->command, NULL);
    hook->input = hook->waiting.items[0];
    VEC_REMOVE(&hook->waiting, 0);
    hook->waiting_bytes -= strlen(hook->input);
    hook->phase = HOOK_STARTING;
    blocking_calls_run(hook->blocking_calls, spawn, on_spawned, hook);
    return 0;
}

void hook_notice(struct hook *hook, const struct incident *incident)
{
    hook_echoes_judge(&hook->echoes, incident, clock_monotonic());
}

void hook_submit(struct hook *hook, const struct incident *incident)
{
    if (!hook->configured->count)
        return;
    if (hook_echoes_include(&hook->echoes, incident)) {
        log_info("the hook is not run for incident %.8s, which seems to be its own", incident->id);
        return;
    }
    AUTO_FREE char *json = schema_to_text(&incident_schema, incident);
    const size_t bytes = hook->waiting_bytes + strlen(json) + 1;
    if (hook->waiting.count == MAX_WAITING || (hook->waiting.count && bytes > MAX_WAITING_BYTES)) {
        hook->dropped++;
        return;
    }
    VEC_PUSH(&hook->waiting, string_format("%s\n", json));
    hook->waiting_bytes = bytes;
    timer_advance(hook->starter, 0);
}

struct hook *hook_new(sd_event *loop, const struct config *config, enum hook_kind kind,
                      struct blocking_calls *blocking_calls)
{
    struct hook *hook = NEW(struct hook);
    hook->config = config;
    hook->configured = &config->hooks[kind].command;
    hook->blocking_calls = blocking_calls;
    hook->starter = timer_add(loop, on_turn_to_start, hook);
    hook->deadline = timer_add(loop, on_deadline, hook);
    return hook;
}

void hook_free(struct hook *hook)
{
    if (hook->phase != HOOK_IDLE)
        finish(hook, string_copy("was stopped with mlmon"));
    hook->dropped += hook->waiting.count;
    log_drops(hook);
    sd_event_source_disable_unref(hook->starter);
    sd_event_source_disable_unref(hook->deadline);
    string_list_clear(&hook->waiting);
    string_list_clear(&hook->command);
    hook_echoes_clear(&hook->echoes);
    VEC_FREE(&hook->early_exits);
    free(hook->input);
    free(hook);
}

bool hook_is_busy(const struct hook *hook)
{
    return hook->phase != HOOK_IDLE || hook->waiting.count;
}

uint64_t hook_dropped(const struct hook *hook)
{
    return hook->dropped;
}

uint64_t hook_failed(const struct hook *hook)
{
    return hook->failed;
}
