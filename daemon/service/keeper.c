#include "service/keeper.h"

#include "base/alloc.h"
#include "base/log.h"

/* For each user, so that one cannot crowd out the others. */
#define MAX_HOLDINGS_PER_USER 512

struct keeper {
    struct service *service;
    VEC(struct holding *) holdings;
    struct process_detail listed; /* the process whose listing is being read */
    bool has_warned_of_limit;
};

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
        .service = keeper->service, .kind = kind, .charged_uid = uid, .fd = -1, .namespace_fd = -1};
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
    holding_add_user(holding, process, mapping);
}

void keeper_begin(struct keeper *keeper, const struct process_detail *process)
{
    keeper->listed = *process;
    VEC_FOREACH(holding, &keeper->holdings) {
        struct user *user = holding_find_user(*holding, process->sample.header.pid);
        if (user)
            user->is_stale = true;
    }
    keeper_use(keeper, HOLD_ROOT, &(struct mapping_record){0});
}

void keeper_end(struct keeper *keeper, uint32_t pid)
{
    VEC_FOREACH(holding, &keeper->holdings)
        holding_remove_user(*holding, pid, true);
}

void keeper_drop_user(struct keeper *keeper, uint32_t pid)
{
    VEC_FOREACH(holding, &keeper->holdings)
        holding_remove_user(*holding, pid, false);
}

void keeper_tick(struct keeper *keeper)
{
    for (size_t i = keeper->holdings.count; i-- > 0;) {
        struct holding *holding = keeper->holdings.items[i];
        if (holding->state == HOLDING_POSTPONED || holding->kind == HOLD_LOADER)
            holding_advance(holding);
        if (holding->state == HOLDING_EMPTY && !holding->users.count) {
            holding_free(holding);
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
    VEC_FOREACH(holding, &keeper->holdings)
        holding_bequeath(*holding, &bequest);
    if (bequest.fds.count && heir_start(&bequest) == 0)
        log_info("thread %u is stuck in the kernel: mlmon-heir stays, to remove the probes on "
                 "dlopen when that is safe",
                 bequest.stuck_tids.items[0]);
    VEC_FREE(&bequest.fds);
    VEC_FREE(&bequest.stuck_tids);
}

void keeper_free(struct keeper *keeper)
{
    VEC_FOREACH(holding, &keeper->holdings)
        holding_free(*holding);
    VEC_FREE(&keeper->holdings);
    free(keeper);
}
