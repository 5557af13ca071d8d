/* Incidents and processes as text for people. */
#pragma once

#include "base/text.h"
#include "model/incident.h"

struct text_style {
    bool colour;
    bool full; /* fold and hide nothing */
};

/* The five lines and the culprits' stacks, with no final newline: the journal's MESSAGE. */
void report_summary(struct text *text, const struct incident *incident, struct text_style style);

/* The five lines, the identity, and every thread of every process: `mlmon show`. */
void report_incident(struct text *text, const struct incident *incident, struct text_style style);

/* Every thread of one process: `mlmon dump`. */
void report_process(struct text *text, const struct process *process, struct text_style style);
