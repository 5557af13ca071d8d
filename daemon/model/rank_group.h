/* A process group or a communicator, as one of its ranks has it in memory. */
#pragma once

#include "model/schema.h"

#define MAX_RANK_GROUPS 64 /* of one process */
#define COLLECTIVES_KEPT 8

struct collective {
    uint64_t number;   /* from 1; the same on every rank of a healthy group */
    char *name;        /* "all_reduce" */
    uint64_t elements; /* of its first input; 0 if not known */
    char *caller;      /* "step (train.py:12)" */
    bool is_recorded;  /* by the flight recorder, whose names differ from those of the counters */
    uint64_t age_us;   /* since it was enqueued; 0 if not known */
};

struct rank_group {
    char *backend; /* "gloo", "nccl" */
    char *name;
    uint32_t rank, size; /* within the group */
    char *members;       /* "0-3, 8" */
    uint64_t timeout_ms; /* of a collective; 0 if not known */
    bool has_timed_out;  /* so a dead rank has said, and the rest is from those words */
    /* Of its oldest unfinished send or receive, which the counters leave out; 0 for none. */
    uint64_t transfer_age_us;

    bool has_enqueued, has_completed;
    uint64_t enqueued, completed;       /* how many collectives */
    char *launches;                     /* NCCL's own counts: "broadcast 3, all_reduce 120" */
    VEC(struct collective) collectives; /* the oldest unfinished ones, after the latest finished */
};

typedef VEC(struct rank_group) rank_group_list;

/* Where a rank is, by its stacks. */
struct rank_place {
    /* The thread that waits for other ranks or for the GPU, or else the main one. With 0, nothing
     * here is known. */
    uint32_t tid;
    char *call;     /* the collective that it is in: "all_reduce" */
    uint32_t depth; /* of the frame of that call, or of the GPU's */
    bool is_on_gpu, is_at_rendezvous;
    bool is_leaving; /* its program has ended, or is in its last collective */
};

extern const struct schema rank_group_schema, rank_place_schema;

void rank_groups_clear(rank_group_list *groups);

/* PyTorch's "_ALLGATHER_BASE" is all_gather_base. */
char *collective_name_of_type(const char *type);

/* NULL if it is not known. */
const struct collective *rank_group_find(const struct rank_group *group, uint64_t number);

static inline bool rank_group_is_unfinished(const struct rank_group *group)
{
    return group->has_completed && group->completed < group->enqueued;
}
