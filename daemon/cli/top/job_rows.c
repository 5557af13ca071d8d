#include "cli/top/job_rows.h"

#include "base/alloc.h"
#include "base/text.h"

#define MAX_RANK_RANGES 4

typedef VEC(const struct node_row *) member_list;

/* Working and idle take turns too often to choose a row by. */
static enum row_state trouble_of(const struct node_row *row)
{
    return MAX(row->state, ROW_WORKING);
}

static uint64_t rank_of(const struct node_row *row)
{
    return identity_is_rank(&row->identity) ? strtoul(row->identity.rank, NULL, 10) : UINT64_MAX;
}

static int compare_members(const void *left, const void *right)
{
    const struct node_row *a = *(const struct node_row *const *)left;
    const struct node_row *b = *(const struct node_row *const *)right;
    return strcmp(a->identity.job_id, b->identity.job_id)
               ?: COMPARE(trouble_of(b), trouble_of(a))
               ?: COMPARE(b->is_blamed, a->is_blamed)
               ?: COMPARE(rank_of(a), rank_of(b)) ?: COMPARE(a->pid, b->pid);
}

static void add_gpus(struct identity *job, const struct identity *member)
{
    VEC_FOREACH(gpu, &member->gpus) {
        const size_t at = VEC_COUNT_BEFORE(&job->gpus, each, each->minor < gpu->minor);
        if (at == job->gpus.count || job->gpus.items[at].minor != gpu->minor)
            VEC_INSERT(&job->gpus, at, (struct gpu){gpu->minor});
    }
}

static void add_member(struct node_row *job, const struct node_row *member)
{
    job->threads += member->threads;
    job->running += member->running;
    job->blocked += member->blocked;
    job->cpu_permille += member->cpu_permille;
    job->resident_bytes += member->resident_bytes;
    job->input_permille = MAX(job->input_permille, member->input_permille);
    job->ranks_permille = MAX(job->ranks_permille, member->ranks_permille);
    job->own_line = job->own_line ?: string_copy(member->own_line);
    job->is_job |= member->is_job;
    job->state = MAX(job->state, member->state);
    job->incident_id = job->incident_id ?: string_copy(member->incident_id);
    /* What the others do gets a hung job nowhere, nor one with a rank that is stopped. */
    if (job->state < ROW_HUNG && job->state != ROW_PAUSED)
        job->progress_age_ms = MIN(job->progress_age_ms, member->progress_age_ms);
    add_gpus(&job->identity, &member->identity);
}

static struct node_row row_of_job(const struct node_row *const *members, size_t count)
{
    struct node_row job;
    VEC(uint32_t) ranks = {0};
    schema_copy(&node_row_schema, members[0], &job);
    for (size_t i = 0; i < count; i++) {
        const uint64_t rank = rank_of(members[i]);
        if (rank != UINT64_MAX)
            VEC_INSERT(&ranks, VEC_COUNT_BEFORE(&ranks, each, *each < rank), rank);
        if (i)
            add_member(&job, members[i]);
    }
    struct text text = {0};
    text_add_ranges(&text, ranks.items, ranks.count, MAX_RANK_RANGES);
    string_replace(&job.identity.rank, text_take(&text));
    job.identity.is_helper = false;
    VEC_FREE(&ranks);
    return job;
}

static int compare_pids(const void *left, const void *right)
{
    const struct node_row *a = left, *b = right;
    return COMPARE(a->pid, b->pid);
}

void job_rows_fold(const struct node *node, struct node *folded)
{
    member_list members = {0};
    node_clear(folded);
    folded->time_us = node->time_us;
    VEC_FOREACH(row, &node->rows) {
        if (row->identity.job_id)
            VEC_PUSH(&members, row);
        else
            schema_copy(&node_row_schema, row, VEC_PUSH(&folded->rows, (struct node_row){0}));
    }
    VEC_SORT(&members, compare_members);
    for (size_t start = 0, end = 0; start < members.count; start = end) {
        while (end < members.count && string_equals(members.items[end]->identity.job_id,
                                                    members.items[start]->identity.job_id))
            end++;
        VEC_PUSH(&folded->rows, row_of_job(members.items + start, end - start));
    }
    VEC_SORT(&folded->rows, compare_pids);
    VEC_FREE(&members);
}
