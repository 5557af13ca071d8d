/* Incidents in files of JSON, as `journalctl --output=json --all` and log shippers write them. */
#pragma once

#include <stdio.h>

#include "base/vec.h"
#include "journal/row.h"

#define MAX_EXPORTED_ENTRY_SIZE (64 * MIB)

struct exported_entry {
    struct incident_row row;
    char *message, *report;
};

typedef VEC(struct exported_entry) exported_list;

/* Whether the file is "-", a pipe, or anything else that is not a journal. */
bool export_is_meant_by(const char *path);

/* Appends what the filter selects, and warns of what it has to skip. Returns -EBADMSG if there is
 * text and none of it is an entry, or -EFBIG. */
int export_read(FILE *file, const char *name, const struct incident_filter *filter,
                exported_list *entries);

/* Appends copies of those that the filter selects. */
void export_copy(const exported_list *entries, const struct incident_filter *filter,
                 exported_list *copies);

/* Drops the entries that were shipped twice, and applies the filter's count and order. */
void export_arrange(exported_list *entries, const struct incident_filter *filter);

void exported_entry_clear(struct exported_entry *entry);
void export_clear(exported_list *entries);
