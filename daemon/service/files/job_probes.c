#include "service/files/job_probes.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "service/files/brief_jobs.h"
#include "service/files/probe_closer.h"

/* Each of them adds to the kernel's work at every exec, and at every hit of the others. */
#define MAX_PROBED_FILES (file_links_are_quick() ? 768 : 288)
#define MAX_PROBED_FILES_PER_USER (MAX_PROBED_FILES / 4 * 3)
/* A perf event that is being closed holds up all that are being opened. */
#define MAX_BATCHES (file_links_are_quick() ? 4 : 1)
#define MAX_BATCH_SIZE (file_links_are_quick() ? 64 : 1)
#define STUCK_IN_KERNEL SECOND
#define NO_USER UINT32_MAX
#define MADE_WAY "a job with the same C library is under a debugger"

/* One file in one process. */
struct probed_file {
    struct job_probes *owner;
    struct process_sample process;
    enum pin_kind kind;
    struct file_key file;
    uint64_t mount; /* the one that its probes keep alive */
    bool is_busy, is_unwanted;

    /* A blocking call uses these while it is busy. */
    struct survey survey;
    int fd, error;
    struct file_links links;
};

/* Files that are detached together. */
struct batch {
    struct job_probes *owner;
    VEC(struct probed_file *) files;
    VEC(struct file_links) links;
};

struct stuck_thread {
    uint32_t pid, tid;
};

struct job_probes {
    struct job_probes_needs needs;
    VEC(struct probed_file *) files;
    VEC(struct stuck_thread) stuck; /* as of the latest scan */
    VEC(uint32_t) debugged;         /* pids that have had traps */
    struct brief_jobs brief_jobs;
    size_t attaching, detaching;
    uint32_t full_uid; /* the latest to find no room */
    bool is_stopping, has_warned_of_refusal, has_warned_of_limit;
};

static bool is_switched_on(const struct job_probes *probes, enum pin_kind kind)
{
    const struct job_probes_needs *needs = &probes->needs;
    return kind == PIN_LOADER ? needs->config->watch_loads && needs->probes->loads
                              : needs->config->watch_exceptions && needs->probes->exceptions;
}

static bool uses_file(const struct job_probes *probes, uint32_t pid, const struct file_key *file)
{
    VEC_FOREACH(pin, pinned_files_all(probes->needs.pinned_files))
        if (file_key_equals(&(*pin)->file, file) && pinned_file_find_user(*pin, pid))
            return true;
    return false;
}

/* Attaching and detaching take the mmap lock of every process that maps the file. If one were held
 * on a dead file system, every fork on the node would queue behind that. Who maps a file is known
 * only while its probes are switched on. */
static bool has_stuck_user(const struct job_probes *probes, enum pin_kind kind,
                           const struct file_key *file)
{
    VEC_FOREACH(stuck, &probes->stuck)
        if (!is_switched_on(probes, kind) || uses_file(probes, stuck->pid, file))
            return true;
    return false;
}

/* In a process that has had a trap, the kernel takes a breakpoint for its own while any process has
 * a probe at that place in the file. */
static bool has_debugged_user(const struct job_probes *probes, enum pin_kind kind,
                              const struct file_key *file)
{
    VEC_FOREACH(pid, &probes->debugged)
        if (kind == PIN_LOADER && uses_file(probes, *pid, file))
            return true;
    return false;
}

static void detach_unwanted(struct job_probes *probes);

static void detach(void *context)
{
    struct batch *batch = context;
    file_links_detach(batch->links.items, batch->links.count);
}

/* After an exec, the same process may have the same probes again. */
static void forget_walk(const struct job_probes *probes, const struct probed_file *gone)
{
    const uint32_t pid = gone->process.header.pid;
    VEC_FOREACH(file, &probes->files)
        if ((*file)->process.header.pid == pid && (*file)->kind == PIN_INTERPRETER &&
            (*file)->survey.walk.sites.hook == gone->survey.walk.sites.hook)
            return;
    exceptions_forget(probes->needs.probes->exceptions, pid, &gone->survey.walk);
}

static void on_detached(void *context)
{
    AUTO_FREE struct batch *batch = context;
    struct job_probes *probes = batch->owner;
    VEC_FOREACH(file, &batch->files) {
        for (size_t i = 0; i < probes->files.count; i++)
            if (probes->files.items[i] == *file)
                VEC_REMOVE(&probes->files, i);
        if ((*file)->kind == PIN_INTERPRETER)
            forget_walk(probes, *file);
        free(*file);
    }
    VEC_FREE(&batch->files);
    VEC_FREE(&batch->links);
    probes->detaching--;
    detach_unwanted(probes);
}

static bool has_living_process(const struct probed_file *file)
{
    const struct watched_process *process =
        table_find(file->owner->needs.table, file->process.header.pid);
    return process && !process->has_exited && process->sample.start_ns == file->process.start_ns;
}

static void start_batch(struct job_probes *probes, bool of_living)
{
    struct batch batch = {probes};
    VEC_FOREACH(each, &probes->files) {
        struct probed_file *file = *each;
        if (batch.files.count == MAX_BATCH_SIZE)
            break;
        if (!file->is_unwanted || file->is_busy || has_living_process(file) != of_living ||
            has_stuck_user(probes, file->kind, &file->file))
            continue;
        file->is_busy = true;
        VEC_PUSH(&batch.files, file);
        VEC_PUSH(&batch.links, TAKE(file->links));
    }
    if (!batch.files.count)
        return;
    probes->detaching++;
    blocking_calls_run(probes->needs.blocking_calls, detach, on_detached,
                       alloc_copy(&batch, sizeof(batch)));
}

/* The probes of the dead can harm nobody, so they go last, and leave room for the others. */
static void detach_unwanted(struct job_probes *probes)
{
    if (probes->detaching < MAX_BATCHES)
        start_batch(probes, true);
    if (probes->detaching < (MAX_BATCHES + 1U) / 2)
        start_batch(probes, false);
}

static void attach(void *context)
{
    struct probed_file *file = context;
    const struct probes *programs = file->owner->needs.probes;
    const uint32_t pid = file->process.header.pid;
    file->error = file->kind == PIN_LOADER ? loads_attach(programs->loads, pid, file->fd,
                                                          &file->survey.loader, &file->links)
                                           : exceptions_attach(programs->exceptions, pid, file->fd,
                                                               &file->survey.walk, &file->links);
    closep(&file->fd);
}

static void on_attached(void *context)
{
    struct probed_file *file = context;
    struct job_probes *probes = file->owner;
    struct watched_process *process = table_find_same(probes->needs.table, &file->process);
    file->is_busy = false;
    probes->attaching--;
    if (file->is_unwanted || !process) {
        file->is_unwanted = true;
        detach_unwanted(probes);
    } else if (!file->error) {
        process->probing.attached_at = clock_monotonic();
        process->probing.sees_loads |= file->kind == PIN_LOADER && file->survey.loader.dlopen;
    } else if (file->error != -ESRCH) {
        process->probing.obstacle = "the kernel refused its probes";
        if (!probes->has_warned_of_refusal)
            log_warning("cannot probe pid %u (%s), so its %s go unseen", process->pid,
                        strerror(-file->error), file->kind == PIN_LOADER ? "loads" : "exceptions");
        probes->has_warned_of_refusal = true;
    }
}

static bool has_room(struct job_probes *probes, uint32_t uid)
{
    size_t held = 0;
    VEC_FOREACH(file, &probes->files)
        held += (*file)->process.uid == uid;
    if (probes->files.count < MAX_PROBED_FILES && held < MAX_PROBED_FILES_PER_USER)
        return true;
    probes->full_uid = uid;
    if (!probes->has_warned_of_limit)
        log_warning("too many processes have probes: until some end, the loads and exceptions of "
                    "further ones go unseen, first for uid %u",
                    uid);
    probes->has_warned_of_limit = true;
    return false;
}

static bool is_of(const struct probed_file *file, const struct watched_process *process)
{
    return !file->is_unwanted && process_sample_is_same(&file->process, &process->sample);
}

static bool has_sites(const struct pinned_file *pin)
{
    const struct loader_offsets *loader = &pin->survey.loader;
    return pin->kind == PIN_LOADER ? loader->dlopen || loader->failures[0] || loader->signal_error
                                   : pin_context_probes(pin->context, &pin->survey);
}

/* Returns what keeps the file from being probed for now, or NULL. */
static const char *add_file(struct job_probes *probes, const struct watched_process *process,
                            const struct pinned_file *pin)
{
    VEC_FOREACH(each, &probes->files) {
        struct probed_file *file = *each;
        if (!is_of(file, process) || !file_key_equals(&file->file, &pin->file))
            continue;
        if (pin->state != PIN_SET || file->mount == pin->source.mount ||
            file->mount == pinned_file_find_user(pin, process->pid)->mount)
            return NULL;
        /* It was reached through the mount of another container, which has ended. */
        file->is_unwanted = true;
        detach_unwanted(probes);
    }
    if (pin->state == PIN_SET && !has_sites(pin))
        return NULL;
    if (pin->state != PIN_SET || clock_monotonic() < job_probes_due_at(probes, process))
        return "it had no probes yet";
    if (has_stuck_user(probes, pin->kind, &pin->file))
        return "no probe is attached while a process is stuck in the kernel";
    if (has_debugged_user(probes, pin->kind, &pin->file))
        return MADE_WAY;
    if (!has_room(probes, process->sample.uid))
        return "too many processes had probes";

    struct probed_file *file = *VEC_PUSH(&probes->files, NEW(struct probed_file));
    *file = (struct probed_file){probes,
                                 process->sample,
                                 pin->kind,
                                 pin->file,
                                 pin->source.mount,
                                 .is_busy = true,
                                 .survey = pin->survey,
                                 .fd = fcntl(pin->fd, F_DUPFD_CLOEXEC, 0)};
    probes->attaching++;
    life_follow(probes->needs.probes->life, process->pid, FOLLOW_PROBED);
    blocking_calls_run_for(probes->needs.blocking_calls, process->sample.uid, attach, on_attached,
                           file);
    return NULL;
}

/* A debugger would take our trap for its own, and valgrind would pass it on as a SIGTRAP. */
static const char *reason_to_leave_alone(const struct watched_process *process)
{
    return !process->is_job || process->is_ignored ? "it is not a job"
           : process->is_traced                    ? "it runs under a debugger or a tracer"
           : process->is_translated                ? "it runs under valgrind or its like"
                                                   : NULL;
}

static void drop_files(struct job_probes *probes, const struct watched_process *process, bool all)
{
    bool has_dropped = false;
    VEC_FOREACH(each, &probes->files) {
        struct probed_file *file = *each;
        if (file->process.header.pid == process->pid && !file->is_unwanted &&
            (all || !is_of(file, process) || !is_switched_on(probes, file->kind)))
            has_dropped = file->is_unwanted = true;
    }
    if (has_dropped)
        detach_unwanted(probes);
}

void job_probes_update(struct job_probes *probes, struct watched_process *process)
{
    struct probing *probing = &process->probing;
    const char *reason = reason_to_leave_alone(process);
    drop_files(probes, process, reason != NULL);
    probing->is_waiting = false;
    probing->was_traced = process->is_traced;
    if (reason || !is_switched_on(probes, PIN_LOADER)) {
        probing->sees_loads = false;
        probing->obstacle = reason ?: "the probes on dlopen are off";
    }
    if (reason || probes->is_stopping)
        return;
    /* The interpreter first: a forked child may be about to raise. */
    for (enum pin_kind kind = PIN_INTERPRETER; kind >= PIN_LOADER; kind--) {
        VEC_FOREACH(pin, pinned_files_all(probes->needs.pinned_files)) {
            if ((*pin)->kind != kind || !is_switched_on(probes, kind) ||
                !pinned_file_find_user(*pin, process->pid))
                continue;
            const char *obstacle = add_file(probes, process, *pin);
            probing->is_waiting |= obstacle != NULL;
            probing->has_had_traps |= !obstacle;
            if (obstacle && kind == PIN_LOADER)
                probing->obstacle = obstacle;
        }
    }
}

void job_probes_make_way(struct job_probes *probes, struct watched_process *process)
{
    job_probes_update(probes, process);
    if (!process->probing.has_had_traps)
        return;
    VEC_PUSH(&probes->debugged, process->pid);
    VEC_FOREACH(each, &probes->files) {
        struct probed_file *file = *each;
        struct watched_process *other = table_find_same(probes->needs.table, &file->process);
        if (!other || !has_debugged_user(probes, file->kind, &file->file))
            continue;
        file->is_unwanted = other->probing.is_waiting = true;
        other->probing.sees_loads = false;
        other->probing.obstacle = MADE_WAY;
    }
    detach_unwanted(probes);
}

void job_probes_forget(struct job_probes *probes, const struct watched_process *process)
{
    drop_files(probes, process, true);
    if (is_switched_on(probes, PIN_LOADER) || is_switched_on(probes, PIN_INTERPRETER))
        brief_jobs_add_exit(&probes->brief_jobs, process, clock_monotonic());
}

uint64_t job_probes_due_at(const struct job_probes *probes, const struct watched_process *process)
{
    return brief_jobs_due_at(&probes->brief_jobs, process, clock_monotonic());
}

void job_probes_tick(struct job_probes *probes)
{
    probes->stuck.count = 0;
    VEC_FOREACH(process, &probes->needs.table->processes)
        if ((*process)->holds_mmap_lock)
            VEC_FOREACH(thread, &(*process)->threads)
                if (thread->state == THREAD_DISK && motion_is_stalled(thread, STUCK_IN_KERNEL))
                    VEC_PUSH(&probes->stuck, (struct stuck_thread){(*process)->pid, thread->tid});
    for (size_t i = probes->debugged.count; i-- > 0;) {
        const struct watched_process *process =
            table_find(probes->needs.table, probes->debugged.items[i]);
        if (!process || !process->is_traced)
            VEC_REMOVE(&probes->debugged, i);
    }
    probes->full_uid = NO_USER;
    VEC_FOREACH(each, &probes->needs.table->processes) {
        struct watched_process *process = *each;
        if (process->probing.was_traced != process->is_traced ||
            (process->probing.is_waiting && process->sample.uid != probes->full_uid))
            job_probes_update(probes, process);
    }
    detach_unwanted(probes);
    brief_jobs_tick(&probes->brief_jobs, clock_monotonic(), false);
}

void job_probes_stop(struct job_probes *probes)
{
    probes->is_stopping = true;
    VEC_FOREACH(file, &probes->files)
        (*file)->is_unwanted = true;
    detach_unwanted(probes);
    brief_jobs_tick(&probes->brief_jobs, clock_monotonic(), true);
}

bool job_probes_are_busy(const struct job_probes *probes)
{
    return probes->attaching || probes->detaching;
}

void job_probes_leave(const struct job_probes *probes)
{
    struct probes_to_close left = {0};
    VEC_FOREACH(stuck, &probes->stuck)
        VEC_PUSH(&left.stuck_tids, stuck->tid);
    VEC_FOREACH(file, &probes->files)
        if (!(*file)->is_busy && has_stuck_user(probes, (*file)->kind, &(*file)->file))
            for (size_t i = 0; i < (*file)->links.count; i++)
                VEC_PUSH(&left.fds, (*file)->links.fds[i]);
    if (left.fds.count && probe_closer_start(&left) == 0)
        log_info("thread %u is stuck in the kernel: mlmon-closer stays, to remove the probes "
                 "when that is safe",
                 left.stuck_tids.items[0]);
    VEC_FREE(&left.fds);
    VEC_FREE(&left.stuck_tids);
}

struct job_probes *job_probes_new(const struct job_probes_needs *needs)
{
    struct job_probes *probes = NEW(struct job_probes);
    probes->needs = *needs;
    return probes;
}

void job_probes_free(struct job_probes *probes)
{
    VEC_FOREACH(file, &probes->files) {
        closep(&(*file)->fd);
        file_links_detach(&(*file)->links, 1);
        free(*file);
    }
    VEC_FREE(&probes->files);
    VEC_FREE(&probes->stuck);
    VEC_FREE(&probes->debugged);
    VEC_FREE(&probes->brief_jobs.users);
    free(probes);
}
