/* All of the BPF programs, and the ring that they send their records through. */
#pragma once

#include "model/records.h"
#include "probe/channels.h"
#include "probe/libraries.h"
#include "probe/life.h"
#include "probe/signals.h"
#include "probe/system_calls.h"
#include "probe/waits.h"

typedef void (*record_handler)(void *context, const struct record *record);

struct probe_options {
    uint32_t ancestor;     /* see struct scope */
    const char *job_files; /* as for system_calls_open() */
    record_handler handler;
    void *context;
};

struct probes {
    struct probe_options options;
    struct probe_setup setup;
    int shared_fds[SHARED_MAPS];
    struct ring_buffer *ring;
    size_t bytes_left; /* of the current drain */
    struct waits_bpf *waits;
    /* Each of these is NULL if the kernel refused it, and the last also while it is switched off.
     */
    struct signals_bpf *signals;
    struct life_bpf *life;
    struct libraries_bpf *libraries;
    struct channels_bpf *channels;
    struct system_calls_bpf *system_calls;
    char *refusal; /* the latest, and what it costs; or NULL */
};

/* Logs why it fails, or which parts are left out. */
int probes_open(const struct probe_options *options, struct probes **probes);
void probes_close(struct probes *probes);
DEFINE_POINTER_CLEANUP(struct probes *, probes_close)

struct probe_switches {
    bool crashes, exits, stderr_tails, loads;
};

/* All start off. With the last three off, no system call is watched. */
void probes_switch(struct probes *probes, struct probe_switches switches);

/* Hands over what is in the ring. It stops after one ring's worth, so a flood cannot hold it. */
void probes_drain(struct probes *probes);

/* How many records found the ring full, ever. */
uint64_t probes_lost_records(const struct probes *probes);
