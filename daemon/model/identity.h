/* A process as an operator knows it: whose it is, and which job, rank, container and GPUs. */
#pragma once

#include "model/schema.h"

#define RANK_FROM_GROUP "process group" /* in place of a variable */
#define LOOPBACK_NAMES "localhost*|127.*|0.0.0.0*|::1*"

struct gpu {
    uint32_t minor; /* of /dev/nvidiaN, which is not CUDA's ordinal */
    char *uuid, *pci;
};

struct identity {
    char *user, *unit;
    char *job, *step;         /* as the scheduler or the launcher labels it */
    char *job_id;             /* mlmon's own, for the processes that it judges together */
    char *array_task, *sluid; /* Slurm's other names for the job: "9_3", "s5K1KKYAYG5D00" */
    char *pod, *container;
    char *rank;          /* in decimal */
    char *rank_variable; /* that gave it */
    bool is_helper;      /* it only inherited the rank, as a DataLoader worker does */
    char *local_rank;    /* on its node, if a launcher gave it one */
    char *rendezvous;    /* where its ranks meet: "10.0.0.5:29500" */
    uint32_t world_size, local_size;
    VEC(struct gpu) gpus; /* that it has open */
};

extern const struct schema identity_schema, gpu_schema;

void identity_clear(struct identity *identity);

/* Fills in from `other` what `identity` lacks. */
void identity_complete(struct identity *identity, const struct identity *other);

/* Its UUID, or else its PCI address, or else "nvidia0". */
char *gpu_name(const struct gpu *gpu);

/* The name that its owner knows the job by; NULL if it has none. */
static inline const char *identity_job_label(const struct identity *identity)
{
    return identity->array_task ?: identity->job;
}

/* That name, or else the id that mlmon gave the job. */
static inline const char *identity_job_label_or_id(const struct identity *identity)
{
    return identity_job_label(identity) ?: identity->job_id;
}

static inline bool identity_is_rank(const struct identity *identity)
{
    return identity->rank && !identity->is_helper;
}
