/* The last step of every incident: its id, time and host, and the merging of repeats. */
#pragma once

#include "journal/sink.h"
#include "service/publish/metrics_file.h"
#include "service/publish/recent.h"

struct publisher_needs {
    sd_event *loop;
    const struct config *config;
    struct blocking_calls *blocking_calls;
    enum sink_target target;
    bool colour;
};

struct publisher;

/* Also takes over the log. */
int publisher_open(const struct publisher_needs *needs, struct publisher **publisher);

/* Reports what it has merged, and gives the log back. */
void publisher_close(struct publisher *publisher);
/* Only once the blocking calls are closed. */
void publisher_free(struct publisher *publisher);

/* As sink_keep_in(). */
void publisher_keep_in(struct publisher *publisher, const char *folder);

const struct recent *publisher_recent(const struct publisher *publisher);
struct hook *publisher_hook(const struct publisher *publisher, enum hook_kind kind);
struct metrics_file *publisher_metrics(const struct publisher *publisher);

/* Lets `editor` add to each incident once it has its id, before any merging. NULL undoes it. */
typedef void (*incident_editor)(void *context, struct incident *incident);
enum editor_kind {
    EDITOR_OF_FAULTS,
    EDITOR_OF_HISTORY,
    EDITOR_KINDS,
};
void publisher_set_editor(struct publisher *publisher, enum editor_kind kind,
                          incident_editor editor, void *context);

/* An id that is the same whenever these two numbers are, until the node boots again. */
char *publisher_stable_id(uint64_t first, uint64_t second);

/* Gives it the time, the host, and an id if it has none. Publishing does that too. */
void publisher_stamp(struct incident *incident);

/* Takes what `incident` owns. */
void publish(struct publisher *publisher, struct incident *incident);

/* The same for a death, which may only follow from another rank's failure.
 * `is_mid_storm` says that the count of more like it is still to come. */
void publish_death(struct publisher *publisher, struct incident *incident, uint64_t started_at,
                   bool is_mid_storm);

/* Reports how often merged incidents came, when that is due. */
void publisher_tick(struct publisher *publisher, uint64_t now);
