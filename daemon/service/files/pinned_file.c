#include "service/files/pinned_file.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "service/files/interpreters.h"
#include "sys/handles.h"

#define TIME_KEPT_UNUSED MINUTE

static bool has_warned_of_fuse;

static bool needs_survey(enum pin_kind kind)
{
    return kind == PIN_LOADER || kind == PIN_INTERPRETER;
}

bool pin_context_probes(const struct pin_context *context, const struct survey *survey)
{
    return context->needs.config->watch_exceptions && context->needs.probes->exceptions &&
           survey->walk.sites.hook && !survey->is_on_fuse;
}

static size_t user_position(const struct pinned_file *pin, uint32_t pid)
{
    return VEC_COUNT_BEFORE(&pin->users, user, user->pid < pid);
}

struct user *pinned_file_find_user(const struct pinned_file *pin, uint32_t pid)
{
    const size_t at = user_position(pin, pid);
    return at < pin->users.count && pin->users.items[at].pid == pid ? &pin->users.items[at] : NULL;
}

void pinned_file_remove_user(struct pinned_file *pin, uint32_t pid, bool only_if_stale)
{
    const struct user *user = pinned_file_find_user(pin, pid);
    if (!user || (only_if_stale && !user->is_stale))
        return;
    free(user->credentials);
    VEC_REMOVE(&pin->users, user - pin->users.items);
    pin->used_at = clock_monotonic();
    pinned_file_advance(pin);
}

static void run_call(struct pinned_file *pin, blocking_step work, blocking_step done)
{
    pin->state = PIN_BUSY;
    blocking_calls_run_for(pin->context->needs.blocking_calls, pin->source.uid, work, done, pin);
}

static void let_go(void *context)
{
    struct pinned_file *pin = context;
    closep(&pin->fd);
    closep(&pin->namespace_fd);
}

static void on_let_go(void *context)
{
    struct pinned_file *pin = context;
    pin->state = PIN_EMPTY;
    if (pin->kind != PIN_INTERPRETER || pin->survey.walk.sites.hook)
        life_forget_programs(pin->context->needs.probes->life);
    pinned_file_advance(pin);
}

/* Another user may have better luck. */
static void give_up_source(struct pinned_file *pin)
{
    run_call(pin, let_go, on_let_go);
    pinned_file_remove_user(pin, pin->source.pid, false);
}

static void become_set(struct pinned_file *pin)
{
    const struct pin_needs *needs = &pin->context->needs;
    pin->state = PIN_SET;
    VEC_FOREACH(user, &pin->users) {
        struct watched_process *process = table_find(needs->table, user->pid);
        if (process && needs_survey(pin->kind))
            needs->on_ready(needs->context, process);
    }
    pinned_file_advance(pin);
}

/* Attaching reads the file under locks of the whole kernel, and any user can be a FUSE server. */
static void forgo_probes(struct pinned_file *pin)
{
    if (!has_warned_of_fuse)
        log_info("the C library or the interpreter of pid %u is on FUSE, where nothing is probed: "
                 "loads and exceptions in such files go unseen",
                 pin->source.pid);
    has_warned_of_fuse = true;
    pin->survey.loader = (struct loader_offsets){0};
}

static void on_surveyed(void *context, const struct worker_result *result)
{
    struct pinned_file *pin = context;
    if (!survey_from_text(result->report, result->length, &pin->survey)) {
        give_up_source(pin);
        return;
    }
    pin->survey.is_on_fuse |= pin->is_on_fuse;
    if (pin->kind == PIN_INTERPRETER) {
        struct pin_context *shared = pin->context;
        interpreters_add(&shared->interpreters, shared->needs.probes, &pin->file, &pin->survey);
        VEC_FOREACH(user, &pin->users)
            interpreters_recognize(&shared->interpreters, &pin->file,
                                   table_find(shared->needs.table, user->pid));
        while (pin->users.count && !pin_context_probes(shared, &pin->survey))
            free(pin->users.items[--pin->users.count].credentials);
    }
    if (pin->survey.is_on_fuse && (pin->kind == PIN_LOADER || pin->survey.is_interpreter))
        forgo_probes(pin);
    become_set(pin);
}

static void survey(struct pinned_file *pin, const struct credentials *credentials)
{
    const struct process_detail process = {
        .sample.header = {RECORD_PROCESS_DETAIL, sizeof(process)}, .credentials = *credentials};
    const struct mapping_record library = {{RECORD_LIBRARY, sizeof(library)}, .file = pin->file};
    struct worker_request request = {.task = TASK_SURVEY,
                                     .pid = pin->source.pid,
                                     .uid = credentials->uid,
                                     .fds = &pin->fd,
                                     .fd_count = 1,
                                     .is_urgent = true,
                                     .done = on_surveyed,
                                     .context = pin};
    text_append(&request.input, &process, sizeof(process));
    text_append(&request.input, &library, sizeof(library));
    workers_submit(pin->context->needs.workers, &request);
}

static void take_hold(void *context)
{
    struct pinned_file *pin = context;
    const struct user *source = &pin->source;
    if (pin->kind == PIN_ROOT)
        handle_of_root(source->live_tid, &pin->fd, &pin->namespace_fd);
    else
        pin->fd = handle_of_mapping(source->live_tid, source->start, source->end);
}

static void on_taken(void *context)
{
    struct pinned_file *pin = context;
    const struct user *source = pinned_file_find_user(pin, pin->source.pid);
    const struct survey *known =
        pin->kind == PIN_INTERPRETER
            ? interpreters_recognize(&pin->context->interpreters, &pin->file, NULL)
            : NULL;
    if (pin->fd < 0 || !source) {
        give_up_source(pin);
    } else if (known) {
        pin->survey = *known;
        become_set(pin);
    } else if (needs_survey(pin->kind)) {
        survey(pin, source->credentials);
    } else {
        become_set(pin);
    }
}

/* A file can be shared by many mounts, and pinning it keeps that one's file system alive. */
static bool is_mount_in_use(const struct pinned_file *pin)
{
    VEC_FOREACH(user, &pin->users)
        if (user->mount == pin->source.mount)
            return true;
    return false;
}

/* To take it again would delay the next script's probes. Only the system's own disk is sure not
 * to be unmounted meanwhile. */
static bool is_kept_unused(const struct pinned_file *pin)
{
    return pin->kind == PIN_INTERPRETER && pin->state == PIN_SET &&
           pin->file.device == pin->context->system_device &&
           pin_context_probes(pin->context, &pin->survey) &&
           clock_monotonic() < pin->used_at + TIME_KEPT_UNUSED;
}

void pinned_file_free(struct pinned_file *pin)
{
    let_go(pin);
    VEC_FOREACH(user, &pin->users)
        free(user->credentials);
    VEC_FREE(&pin->users);
    free(pin);
}

void pinned_file_advance(struct pinned_file *pin)
{
    if (pin->state == PIN_BUSY || pin->context->is_stopping)
        return;
    if (pin->state == PIN_EMPTY && pin->users.count) {
        pin->source = pin->users.items[0];
        run_call(pin, take_hold, on_taken);
    } else if (pin->state == PIN_SET && !is_mount_in_use(pin) && !is_kept_unused(pin)) {
        run_call(pin, let_go, on_let_go);
    }
}

static void put_user(struct pinned_file *pin, struct user new_user)
{
    struct user *user =
        pinned_file_find_user(pin, new_user.pid)
            ?: VEC_INSERT(&pin->users, user_position(pin, new_user.pid), (struct user){0});
    if (new_user.credentials)
        new_user.credentials = alloc_copy(new_user.credentials, sizeof(*new_user.credentials));
    free(user->credentials);
    *user = new_user;
    pinned_file_advance(pin);
}

void pinned_file_add_user(struct pinned_file *pin, const struct process_detail *process,
                          const struct mapping_record *mapping)
{
    struct credentials credentials = process->credentials;
    put_user(pin, (struct user){.pid = process->sample.header.pid,
                                .live_tid = process->sample.live_tid,
                                .uid = process->sample.uid,
                                .start = mapping->start,
                                .end = mapping->end,
                                .mount = mapping->mount,
                                .credentials = needs_survey(pin->kind) ? &credentials : NULL});
}

void pinned_file_add_child(struct pinned_file *pin, const struct process_sample *child)
{
    const struct user *parent = pinned_file_find_user(pin, child->parent_pid);
    if (!parent)
        return;
    struct user user = *parent;
    user.pid = user.live_tid = child->header.pid;
    put_user(pin, user);
}
