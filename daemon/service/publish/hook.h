/* Runs a configured program for each incident that it is given, one at a time. */
#pragma once

#include "config/config.h"
#include "model/incident.h"
#include "sys/blocking_calls.h"

struct hook *hook_new(sd_event *loop, const struct config *config, enum hook_kind kind,
                      struct blocking_calls *blocking_calls);

/* Only once the blocking calls are closed. Kills a run that is under way. */
void hook_free(struct hook *hook);

/* Call the first as an incident happens, and the second if and when it is logged. */
void hook_notice(struct hook *hook, const struct incident *incident);
void hook_submit(struct hook *hook, const struct incident *incident);

/* The caller passes on each child that it reaps and does not know. */
void hook_reap(struct hook *hook, pid_t pid, int status);

bool hook_is_busy(const struct hook *hook);
uint64_t hook_dropped(const struct hook *hook);
uint64_t hook_failed(const struct hook *hook);
