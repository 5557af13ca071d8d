/* Where the sink's thread writes: the journal, or stderr. Every call may block. */
#pragma once

#include "report/sink.h"

struct outlet {
    enum sink_target target;
    bool colour;
    bool lines_to_journal;
    bool has_no_journal; /* and has said so */
};

void outlet_start(struct outlet *outlet, enum sink_target target, bool colour);

/* While `can_wait`, these return false if the journal has gone away, and the caller tries again.
 * Otherwise they fall back to stderr. */
bool outlet_write_incident(struct outlet *outlet, const struct incident *incident, bool can_wait);
bool outlet_write_line(struct outlet *outlet, int priority, const char *line, bool can_wait);
