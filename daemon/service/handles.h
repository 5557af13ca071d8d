/* O_PATH descriptors for a live process's files, or -1. These can block, and the second changes the
 * calling thread for good: run them as errands. */
#pragma once

#include <stdint.h>

/* Without the namespace, the mounts below the root would go with the last process. */
void handle_of_root(uint32_t tid, int *root_fd, int *namespace_fd);

/* Where the kernel allows, the handle is on a mount of its own, so the job's can be unmounted. */
int handle_of_mapping(uint32_t tid, uint64_t start, uint64_t end);
