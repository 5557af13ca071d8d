/* Where a process is on the node. It is part of each listing of libraries, and of each death. */
#pragma once

#include "record.h"

#define CGROUP_HIERARCHIES 3 /* the unified one, and version 1's memory and freezer */
#define CGROUP_PATH_SIZE 512
#define GPU_MINORS 248 /* the rest are the driver's control devices */

struct placement_record {
    struct record_header header;
    uint64_t gpus[4]; /* a bit for each minor number of NVIDIA's that is open */
    /* Last name first, each ended by a NUL, and then an empty name. */
    char cgroups[CGROUP_HIERARCHIES][CGROUP_PATH_SIZE];
};
