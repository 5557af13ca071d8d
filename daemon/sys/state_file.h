/* What the daemon keeps over a restart, as JSON. The files are on a tmpfs, so nothing here blocks.
 */
#pragma once

#include "model/schema.h"

struct state_file {
    const struct schema *schema;
    const char *loss; /* what a failure costs: "open hangs may be reported again" */
    char *path;       /* until it is set, nothing is kept */
    bool has_changed;
};

/* Sets the path, and fills a zeroed object with what an earlier daemon left there. */
void state_file_load(struct state_file *file, const char *path, void *object);

/* Does nothing unless `has_changed`. An empty object leaves no file. */
void state_file_save(struct state_file *file, const void *object);
