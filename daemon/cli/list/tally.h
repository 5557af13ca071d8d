/* Incidents counted by fingerprint: one bug on many hosts, or many bugs on one. */
#pragma once

#include "journal/reader.h"
#include "model/schema.h"

struct bug {
    char *fingerprint, *kind, *cause;
    char *command; /* of the latest */
    char *latest_id;
    uint64_t incidents; /* with those that an entry stands for */
    uint64_t first_us, last_us;
    string_list hosts;
};

struct tally {
    VEC(struct bug) bugs;
};

extern const struct schema bug_schema;

/* Rows with no fingerprint are counted by kind and cause. */
void tally_add(struct tally *tally, const struct incident_row *row);
/* The most frequent first. Nothing may be added afterwards. */
void tally_sort(struct tally *tally);
void tally_clear(struct tally *tally);
