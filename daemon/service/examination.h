/* One group of processes under examination, from the first look to a verdict or to none. */
#pragma once

#include "service/state.h"
#include "watch/groups.h"

struct examination;

/* Starts the first look. `cost` is charged with the time that its workers take. */
struct examination *examination_begin(struct service *service, const process_list *group,
                                      bool is_glance, int64_t *cost);

/* Call after each scan. Takes the next look if one is due; returns false once it is over. */
bool examination_continue(struct examination *examination);

/* None of its workers may be running. */
void examination_free(struct examination *examination);
