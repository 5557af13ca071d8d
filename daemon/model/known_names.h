/* The names that a look at a process has found. Reading them from symbols and DWARF is most of a
 * look's cost, so the daemon hands them to the next look at the same process. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "model/stack.h"

struct named_address {
    uint64_t address;
    struct stack frames; /* those inlined there, and then the function's own */
};

struct named_file {
    char *version; /* changes when the file does, or its debug file */
    VEC(struct named_address) addresses;
};

struct known_names {
    VEC(struct named_file) files;
};

extern const struct schema known_names_schema;

/* The daemon keeps their JSON, and does not parse it. These carry it to a worker, in records. */
void known_names_write_records(const char *json, struct text *records);
/* False if the daemon sent none, and so keeps none. */
bool known_names_read_records(struct cursor records, struct known_names *names);

void known_names_clear(struct known_names *names);
