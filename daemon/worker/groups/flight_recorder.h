/* PyTorch's ring of recent collectives, which knows their sizes and who called them. */
#pragma once

#include "worker/groups/cxx_objects.h"
#include "worker/groups/groups.h"

/* Replaces the collectives of each group of that backend for which the ring has some. */
void flight_recorder_read(struct python *python, struct images *images, const char *backend,
                          enum cxx_string_size string_size, rank_group_list *groups);
