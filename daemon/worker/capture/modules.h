/* The program and the libraries of a snapshot. */
#pragma once

#include "model/snapshot.h"

#define VDSO_PATH "[vdso]"

/* The index of the module, which is added if it is new. */
int modules_add(struct snapshot *snapshot, const char *path, const struct file_key *file,
                bool is_deleted);

/* Turns each module's O_PATH descriptor into a readable one, or says why not. */
void modules_open_handles(struct snapshot *snapshot, int own_fds);

/* Sets the program's path and command line. */
void snapshot_name_program(struct snapshot *snapshot);
