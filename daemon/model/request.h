/* What a client asks over the control socket: one line of JSON. The answer starts with a line that
 * is empty, or else is the reason for a refusal; then comes the body, and the socket is closed. */
#pragma once

#include "model/schema.h"
#include "model/worker_protocol.h"

#define CONTROL_SOCKET "/run/mlmon/control"
#define MAX_REQUEST_SIZE 1024

enum request_kind {
    REQUEST_UNKNOWN,
    REQUEST_NODE,     /* answered with a struct node */
    REQUEST_DUMP,     /* of `pid`, with a struct process */
    REQUEST_INCIDENT, /* a recent one by its whole `id`, with a struct incident */
    REQUEST_JOURNAL,  /* with entries in the form of journal/relay.h */
    REQUEST_PROFILE,  /* of `pid`, with a struct timeline; shutting the socket down ends it early */
    REQUEST_WHY,      /* the job of `pid` is or is not reported, with a struct explanation */
};

enum dump_depth {
    DUMP_FULL,
    DUMP_BRIEF, /* without the C library's source lines and inlined calls */
    DUMP_PYTHON,
    DUMP_LOCALS, /* the same, with variables */
};

struct request {
    enum request_kind kind;
    enum dump_depth depth;
    uint32_t pid;
    char *id; /* for the journal, a prefix */
    char *job, *incident_kind, *host, *user_id;
    uint64_t since_us, until_us;
    uint64_t duration_us;
    uint32_t rate;
    uint32_t latest, priorities;
    bool newest_first, wants_reports;
};

struct explanation {
    string_list lines;
};

extern const struct schema request_schema, explanation_schema;

void request_clear(struct request *request);

enum worker_task dump_task(enum dump_depth depth);
