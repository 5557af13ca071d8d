/* Turns the kernel's lines into incidents, merges floods, and joins them to hangs and crashes. */
#pragma once

#include "service/hang/open_hangs.h"
#include "service/process/gpu_inventory.h"
#include "service/process/parts.h"

struct device_errors *device_errors_new(const struct parts *parts);

/* Reads the kernel log if the configuration asks for that, and the log's pids are ours. With a
 * file, it goes on where an earlier daemon stopped. */
void device_errors_start(struct device_errors *errors, const char *path);

/* Reports what it has merged. */
void device_errors_free(struct device_errors *errors);

/* Starts or stops reading the kernel log. */
void device_errors_follow_config(struct device_errors *errors);

void device_errors_tick(struct device_errors *errors, uint64_t now);

/* Whether an NVIDIA GPU has had a fault within the last hour. */
bool device_errors_are_recent(const struct device_errors *errors);
