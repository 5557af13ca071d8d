/* Incidents and processes as text for people. */
#pragma once

#include "base/text.h"
#include "model/incident.h"

/* How much of an id is printed for people to type. */
#define SHORT_ID_LENGTH 8

struct text_style {
    bool colour;
    bool full; /* fold, hide and shorten no frame */
    bool is_python_only;
    bool is_stored; /* the incident is in the journal, so Next can point to `mlmon show` */
};

/* The five lines and the culprits' stacks, with no final newline: the journal's MESSAGE. */
void report_summary(struct text *text, const struct incident *incident, struct text_style style);

/* The five lines, the identity, and every thread of every process: `mlmon show`. */
void report_incident(struct text *text, const struct incident *incident, struct text_style style);

/* Every thread of one process: `mlmon dump`. */
void report_process(struct text *text, const struct process *process, struct text_style style);

/* "Why:    ...", unless the value is NULL or empty. */
void report_labelled(struct text *text, struct text_style style, const char *label,
                     const char *value);

/* The command line without argv[0]'s directory, shortened to fit in a row. */
char *report_short_command(const struct process *process);

struct time_text {
    char text[48];
};

/* "2026-12-25 10:00:00" in the local zone, which is named if `with_zone`. */
struct time_text report_time(uint64_t time_us, bool with_zone);
