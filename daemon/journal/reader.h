/* Reads incidents back from the journal. Anyone can write mlmon's fields, so only root's entries
 * are ever returned. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "journal/export.h"

/* With neither set, this machine's system journal. */
struct journal_source {
    const char *directory;
    string_list files;
};

struct reader;

/* Returns -EACCES if there are journal files and those with root's entries cannot be read.
 * `filter`'s strings must outlive the reader. */
int reader_open(const struct journal_source *source, const struct incident_filter *filter,
                struct reader **reader);
/* Reads what the service has selected, from the descriptor, which it takes. */
int reader_open_relay(int fd, struct reader **reader);
/* Takes what the list holds. */
struct reader *reader_open_exported(exported_list *entries);
void reader_close(struct reader *reader);
DEFINE_POINTER_CLEANUP(struct reader *, reader_close)

/* Moves to the next incident and replaces what `row` holds. Returns 1, or 0 at the end. */
int reader_next(struct reader *reader, struct incident_row *row);

/* Call at the end. Waits until the journal may have more, which then counts against no limit.
 * Returns -EOPNOTSUPP for a reader of anything else. */
int reader_wait(struct reader *reader);

/* MESSAGE or MLMON_REPORT of the current incident, as stored and not fit for a terminal; or NULL.
 */
char *reader_field(struct reader *reader, const char *name);
