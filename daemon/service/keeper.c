#include "service/keeper.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "service/handles.h"
#include "service/heir.h"
#include "service/interpreters.h"

/* For each user, so that one cannot crowd out the others. */
#define MAX_HOLDINGS_PER_USER 512
#define STUCK_IN_KERNEL SECOND

/* A process that needs a holding, and through which it can be reached. */
struct user {
    uint32_t pid, live_tid, uid;
    uint64_t start, end, mount;
    struct credentials *credentials; /* for the worker that surveys the file */
    bool is_stale;
};

enum holding_state {
    HOLDING_EMPTY,
    HOLDING_BUSY, /* an errand or a worker has it */
    HOLDING_POSTPONED,
    HOLDING_HELD,
};

struct holding {
    struct keeper *keeper;
    enum holding_kind kind;
    enum holding_state state;
    struct root_key root;
    struct file_key file;
    uint32_t charged_uid;
    VEC(struct user) users;

    /* An errand may use these while the holding is busy. */
    struct user source;
    int fd, namespace_fd;
    struct survey survey;
    struct loader_links links;
    int error;
};

struct keeper {
    struct service *service;
    VEC(struct holding *) holdings;
    struct process_detail listed; /* the process whose listing is being read */
    bool has_warned_of_limit, has_warned_of_attach, has_warned_of_fuse;
};

static void advance(struct holding *holding);

static bool needs_survey(enum holding_kind kind)
{
    return kind == HOLD_LOADER || kind == HOLD_INTERPRETER;
}

static void remove_user(struct holding *holding, uint32_t pid, bool only_if_stale)
{
    for (size_t i = 0; i < holding->users.count; i++) {
        const struct user *user = &holding->users.items[i];
        if (user->pid == pid && (user->is_stale || !only_if_stale)) {
            free(user->credentials);
            VEC_REMOVE(&holding->users, i);
            advance(holding);
            return;
        }
    }
}

static void run_errand(struct holding *holding, errand_step work, errand_step done)
{
    holding->state = HOLDING_BUSY;
    errands_run_for(holding->keeper->service->errands, holding->source.uid, work, done, holding);
}

static void let_go(void *context)
{
    struct holding *holding = context;
    loads_detach(&holding->links);
    closep(&holding->fd);
    closep(&holding->namespace_fd);
}

static void on_let_go(void *context)
{
    struct holding *holding = context;
    holding->state = HOLDING_EMPTY;
    if (holding->kind != HOLD_INTERPRETER)
        life_forget_programs(holding->keeper->service->probes->life);
    advance(holding);
}

/* Another user may have better luck. */
static void give_up_source(struct holding *holding)
{
    run_errand(holding, let_go, on_let_go);
    remove_user(holding, holding->source.pid, false);
}

static void attach(void *context)
{
    struct holding *holding = context;
    holding->error = loads_attach(holding->keeper->service->probes->loads, holding->fd,
                                  &holding->survey.loader, &holding->links);
}

static void on_attached(void *context)
{
    struct holding *holding = context;
    if (holding->error && !holding->keeper->has_warned_of_attach) {
        holding->keeper->has_warned_of_attach = true;
        log_warning("cannot probe dlopen in the C library of pid %u (%s), so its loads go unseen",
                    holding->source.pid, strerror(-holding->error));
    }
    holding->state = HOLDING_HELD;
    advance(holding);
}

static void list_stuck_threads(const struct holding *holding, struct bequest *bequest)
{
    VEC_FOREACH(user, &holding->users) {
        const struct watched_process *process =
            table_find(&holding->keeper->service->table, user->pid);
        if (process)
            VEC_FOREACH(thread, &process->threads)
                if (thread->state == THREAD_DISK && motion_is_stalled(thread, STUCK_IN_KERNEL))
                    VEC_PUSH(&bequest->stuck_tids, thread->tid);
    }
}

/* Attaching and detaching take the mmap lock of every user for writing. If a thread held one on a
 * dead file system, its process's page faults and every fork on the node would queue behind that.
 */
static bool has_stuck_user(const struct holding *holding)
{
    struct bequest found = {0};
    if (holding->kind == HOLD_LOADER)
        list_stuck_threads(holding, &found);
    const bool has_any = found.stuck_tids.count > 0;
    VEC_FREE(&found.stuck_tids);
    return has_any;
}

/* Attaching reads the file under locks of the whole kernel, and any user can be a FUSE server. */
static void forgo_probes(struct holding *holding)
{
    if (!holding->keeper->has_warned_of_fuse)
        log_info("the C library of pid %u is on FUSE, where dlopen is not probed: loads through "
                 "such libraries go unseen",
                 holding->source.pid);
    holding->keeper->has_warned_of_fuse = true;
    holding->survey.loader = (struct loader_offsets){0};
}

static void on_surveyed(void *context, const struct worker_result *result)
{
    struct holding *holding = context;
    if (!survey_from_text(result->report, result->length, &holding->survey)) {
        give_up_source(holding);
        return;
    }
    if (holding->kind == HOLD_INTERPRETER) {
        struct service *service = holding->keeper->service;
        interpreters_add(service, &holding->file, &holding->survey);
        VEC_FOREACH(user, &holding->users) {
            interpreters_recognize(service, &holding->file, table_find(&service->table, user->pid));
            free(user->credentials);
        }
        holding->users.count = 0;
    }
    if (holding->kind == HOLD_LOADER && holding->survey.is_on_fuse)
        forgo_probes(holding);
    holding->state = HOLDING_POSTPONED;
    advance(holding);
}

static void survey(struct holding *holding, const struct credentials *credentials)
{
    const struct process_detail process = {
        .sample.header = {RECORD_PROCESS_DETAIL, sizeof(process)}, .credentials = *credentials};
    const struct mapping_record library = {{RECORD_LIBRARY, sizeof(library)},
                                           .file = holding->file};
    struct worker_request request = {.task = TASK_SURVEY,
                                     .pid = holding->source.pid,
                                     .uid = credentials->uid,
                                     .fds = &holding->fd,
                                     .fd_count = 1,
                                     .is_urgent = true,
                                     .done = on_surveyed,
                                     .context = holding};
    text_append(&request.input, &process, sizeof(process));
    text_append(&request.input, &library, sizeof(library));
    workers_submit(holding->keeper->service->workers, &request);
}

static void take_hold(void *context)
{
    struct holding *holding = context;
    const struct user *source = &holding->source;
    if (holding->kind == HOLD_ROOT)
        handle_of_root(source->live_tid, &holding->fd, &holding->namespace_fd);
    else
        holding->fd = handle_of_mapping(source->live_tid, source->start, source->end);
}

static struct user *find_user(const struct holding *holding, uint32_t pid)
{
    VEC_FOREACH(user, &holding->users)
        if (user->pid == pid)
            return user;
    return NULL;
}

static void on_taken(void *context)
{
    struct holding *holding = context;
    const struct user *source = find_user(holding, holding->source.pid);
    if (holding->fd < 0 || !source) {
        give_up_source(holding);
    } else if (needs_survey(holding->kind)) {
        survey(holding, source->credentials);
    } else {
        holding->state = HOLDING_HELD;
        advance(holding);
    }
}

/* A file can be shared by many mounts, and holding it keeps that one's file system alive. */
static bool is_mount_in_use(const struct holding *holding)
{
    VEC_FOREACH(user, &holding->users)
        if (user->mount == holding->source.mount)
            return true;
    return false;
}

static void free_holding(struct holding *holding)
{
    VEC_FOREACH(user, &holding->users)
        free(user->credentials);
    VEC_FREE(&holding->users);
    free(holding);
}

/* Takes the next step towards what the holding's users need. */
static void advance(struct holding *holding)
{
    if (holding->state == HOLDING_BUSY || holding->keeper->service->is_stopping)
        return;
    if (holding->state == HOLDING_EMPTY && holding->users.count) {
        holding->source = holding->users.items[0];
        run_errand(holding, take_hold, on_taken);
    } else if (holding->state != HOLDING_EMPTY && !is_mount_in_use(holding)) {
        if (holding->state == HOLDING_POSTPONED || !has_stuck_user(holding))
            run_errand(holding, let_go, on_let_go);
    } else if (holding->state == HOLDING_POSTPONED && !has_stuck_user(holding)) {
        run_errand(holding, attach, on_attached);
    }
}

static struct holding *find_holding(const struct keeper *keeper, enum holding_kind kind,
                                    const struct root_key *root, const struct file_key *file)
{
    VEC_FOREACH(each, &keeper->holdings) {
        const struct holding *holding = *each;
        if (holding->kind == kind && (root ? memcmp(&holding->root, root, sizeof(*root)) == 0
                                           : file_key_equals(&holding->file, file)))
            return *each;
    }
    return NULL;
}

static struct holding *add_holding(struct keeper *keeper, enum holding_kind kind)
{
    const uint32_t uid = keeper->listed.sample.uid;
    size_t charged = 0;
    VEC_FOREACH(holding, &keeper->holdings)
        charged += (*holding)->charged_uid == uid;
    if (charged >= MAX_HOLDINGS_PER_USER) {
        if (!keeper->has_warned_of_limit)
            log_warning("uid %u has more than %d roots, C libraries and deleted libraries in use: "
                        "reports of the others will be poorer",
                        uid, MAX_HOLDINGS_PER_USER);
        keeper->has_warned_of_limit = true;
        return NULL;
    }
    struct holding *holding = NEW(struct holding);
    *holding = (struct holding){
        .keeper = keeper, .kind = kind, .charged_uid = uid, .fd = -1, .namespace_fd = -1};
    return *VEC_PUSH(&keeper->holdings, holding);
}

void keeper_use(struct keeper *keeper, enum holding_kind kind, const struct mapping_record *mapping)
{
    const struct process_detail *process = &keeper->listed;
    struct holding *holding =
        find_holding(keeper, kind, kind == HOLD_ROOT ? &process->root : NULL, &mapping->file)
            ?: add_holding(keeper, kind);
    if (!holding)
        return;
    holding->root = process->root;
    holding->file = mapping->file;

    const uint32_t pid = process->sample.header.pid;
    struct user *user = find_user(holding, pid) ?: VEC_PUSH(&holding->users, (struct user){0});
    free(user->credentials);
    *user = (struct user){
        pid,           process->sample.live_tid, process->sample.uid, mapping->start, mapping->end,
        mapping->mount};
    if (needs_survey(kind))
        user->credentials = alloc_copy(&process->credentials, sizeof(process->credentials));
    advance(holding);
}

void keeper_begin(struct keeper *keeper, const struct process_detail *process)
{
    keeper->listed = *process;
    VEC_FOREACH(holding, &keeper->holdings) {
        struct user *user = find_user(*holding, process->sample.header.pid);
        if (user)
            user->is_stale = true;
    }
    keeper_use(keeper, HOLD_ROOT, &(struct mapping_record){0});
}

void keeper_end(struct keeper *keeper, uint32_t pid)
{
    VEC_FOREACH(holding, &keeper->holdings)
        remove_user(*holding, pid, true);
}

void keeper_drop_user(struct keeper *keeper, uint32_t pid)
{
    VEC_FOREACH(holding, &keeper->holdings)
        remove_user(*holding, pid, false);
}

void keeper_tick(struct keeper *keeper)
{
    for (size_t i = keeper->holdings.count; i-- > 0;) {
        struct holding *holding = keeper->holdings.items[i];
        if (holding->state == HOLDING_POSTPONED || holding->kind == HOLD_LOADER)
            advance(holding);
        if (holding->state == HOLDING_EMPTY && !holding->users.count) {
            free_holding(holding);
            VEC_REMOVE(&keeper->holdings, i);
        }
    }
}

bool keeper_is_busy(const struct keeper *keeper)
{
    VEC_FOREACH(holding, &keeper->holdings)
        if ((*holding)->state == HOLDING_BUSY)
            return true;
    return false;
}

static int held_fd(const struct holding *holding)
{
    return holding && holding->state == HOLDING_HELD ? holding->fd : -1;
}

size_t keeper_root(const struct keeper *keeper, const struct root_key *root, int fds[2])
{
    const struct holding *holding = find_holding(keeper, HOLD_ROOT, root, NULL);
    if (held_fd(holding) < 0)
        return 0;
    fds[0] = holding->fd;
    fds[1] = holding->namespace_fd;
    return 2;
}

int keeper_deleted_file(const struct keeper *keeper, const struct file_key *file)
{
    return held_fd(find_holding(keeper, HOLD_DELETED_FILE, NULL, file));
}

struct keeper *keeper_new(struct service *service)
{
    struct keeper *keeper = NEW(struct keeper);
    keeper->service = service;
    return keeper;
}

void keeper_stop(const struct keeper *keeper)
{
    struct bequest bequest = {0};
    VEC_FOREACH(each, &keeper->holdings) {
        const struct holding *holding = *each;
        if (holding->state != HOLDING_HELD || !has_stuck_user(holding))
            continue;
        list_stuck_threads(holding, &bequest);
        for (size_t i = 0; i < ARRAY_SIZE(holding->links.links); i++)
            if (loads_link_fd(&holding->links, i) >= 0)
                VEC_PUSH(&bequest.fds, loads_link_fd(&holding->links, i));
    }
    if (bequest.fds.count && heir_start(&bequest) == 0)
        log_info("thread %u is stuck in the kernel: mlmon-heir stays, to remove the probes on "
                 "dlopen when that is safe",
                 bequest.stuck_tids.items[0]);
    VEC_FREE(&bequest.fds);
    VEC_FREE(&bequest.stuck_tids);
}

void keeper_free(struct keeper *keeper)
{
    VEC_FOREACH(holding, &keeper->holdings) {
        let_go(*holding);
        free_holding(*holding);
    }
    VEC_FREE(&keeper->holdings);
    free(keeper);
}
