#include "worker/stderr/group_timeout.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define WORDS_OF_NCCL "*caught collective operation timeout*"
#define WORDS_OF_GLOO "*gloo*Timed out waiting*"
#define MAX_NAME 64

/* What follows `key`, up to one of the `ends`; NULL if it is not there. */
static char *value_after(const char *words, const char *key, const char *ends)
{
    const char *value = strstr(words, key);
    if (!value)
        return NULL;
    value += strlen(key);
    return string_copy_n(value, MIN(strcspn(value, ends), MAX_NAME));
}

static uint64_t number_after(const char *words, const char *key)
{
    AUTO_FREE char *value = value_after(words, key, " ,)");
    return value ? strtoull(value, NULL, 10) : 0;
}

/* "[PG ID 0 PG GUID 0(default_pg) Rank 0] ... WorkNCCL(SeqNum=21, OpType=ALLREDUCE, NumelIn=64,
 * NumelOut=64, Timeout(ms)=8000)" */
static void read_work(const char *words, struct rank_group *group)
{
    AUTO_FREE char *type = value_after(words, "OpType=", ",");
    const uint64_t number = number_after(words, "SeqNum="),
                   elements = number_after(words, "NumelIn=");
    group->name = value_after(words, "PG GUID ", "( ");
    group->timeout_ms = number_after(words, "Timeout(ms)=");
    if (string_matches(type, "SEND|RECV*") ||
        (string_equals(type, "COALESCED") && elements - 1 >= UINT32_MAX)) {
        group->transfer_age_us = MAX(group->timeout_ms * MILLISECOND, 1);
    } else if (group->name && number && type) {
        group->has_enqueued = group->has_completed = true;
        group->enqueued = number;
        group->completed = number - 1;
        VEC_PUSH(&group->collectives,
                 (struct collective){number, collective_name_of_type(type), elements});
    }
}

void group_timeout_read(const char *words, struct process *process)
{
    const bool is_nccl = string_matches(words, WORDS_OF_NCCL);
    if (!(is_nccl || string_matches(words, WORDS_OF_GLOO)) || process->groups.count)
        return;
    struct rank_group group = {string_copy(is_nccl ? "nccl" : "gloo"), .has_timed_out = true};
    if (is_nccl)
        read_work(words, &group);
    else
        group.timeout_ms = number_after(words, "Timed out waiting ");
    VEC_PUSH(&process->groups, group);
}
