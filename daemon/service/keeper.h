/* Holds what would be gone by the time a crash is read (a container's root, a deleted library),
 * and the probes on each C library. It lets go as soon as the last user has, so that no mount is
 * kept busy. */
#pragma once

#include "service/holding.h"

struct keeper *keeper_new(struct service *service);
void keeper_free(struct keeper *keeper);

/* Hands on the probes that cannot safely be removed now. Call it before the daemon ends. */
void keeper_stop(const struct keeper *keeper);

/* A listing is keeper_begin(), keeper_use() for each file to hold, and keeper_end(), which drops
 * the process from all that it no longer uses. */
void keeper_begin(struct keeper *keeper, const struct process_detail *process);
void keeper_use(struct keeper *keeper, enum holding_kind kind,
                const struct mapping_record *mapping);
void keeper_end(struct keeper *keeper, uint32_t pid);

void keeper_drop_user(struct keeper *keeper, uint32_t pid);

/* Takes up what had to wait. */
void keeper_tick(struct keeper *keeper);
bool keeper_is_busy(const struct keeper *keeper);

/* Gives the root and its mount namespace, and returns how many descriptors that is: 2 or 0. They
 * stay the keeper's. */
size_t keeper_root(const struct keeper *keeper, const struct root_key *root, int fds[2]);

/* An O_PATH descriptor that stays the keeper's, or -1. */
int keeper_deleted_file(const struct keeper *keeper, const struct file_key *file);
