/* What a backend of PyTorch knows of its group: its timeout, and how far its collectives have come.
 */
#pragma once

#include "model/rank_group.h"
#include "worker/groups/cxx_objects.h"

#define LARGEST_BACKEND (8 * KIB)

/* A ProcessGroupGloo or a ProcessGroupNCCL. */
struct backend {
    struct memory *memory;
    uint64_t address;
    enum cxx_string_size string_size;
    uint64_t now_us; /* one moment for all groups, so that their collectives keep their order */
};

/* For a group that has its backend's name. */
void torch_status_read(const struct backend *backend, struct rank_group *group);
