/* Opening a job's files. That is left to the job's own credentials, so a job can never make mlmon
 * read what it could not read itself. */
#pragma once

#include "model/records.h"

/* Opens for reading the regular file behind an O_PATH descriptor. `own_fds` is /proc/self/fd. */
int file_reopen(int own_fds, int handle);

/* The same, or -ETIME if the file system of `device` does not answer. */
int file_open_patiently(int own_fds, int handle, uint32_t device);

/* Whether the file is the version that `key` names. */
bool file_has_key(int fd, const struct file_key *key);

/* The same, as far as the kernel knows without asking the file system. */
bool file_had_key(int fd, const struct file_key *key);
