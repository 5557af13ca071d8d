/* All of the BPF programs, and the ring that they send their records through. */
#pragma once

#include "model/records.h"
#include "probe/channels.h"
#include "probe/exceptions.h"
#include "probe/libraries.h"
#include "probe/life.h"
#include "probe/loads.h"
#include "probe/signals.h"
#include "probe/waits.h"

typedef void (*record_handler)(void *context, const struct record *record);

struct probe_options {
    uint32_t ancestor; /* see struct scope */
    record_handler handler;
    void *context;
};

struct probes {
    struct probe_options options;
    struct probe_setup setup;
    struct ring_buffer *ring;
    size_t bytes_left; /* of the current drain */
    struct waits_bpf *waits;
    /* Each of these is NULL if the kernel refused it, and the last two also until they are switched
     * on. */
    struct signals_bpf *signals;
    struct life_bpf *life;
    struct libraries_bpf *libraries;
    struct channels_bpf *channels;
    struct loads_bpf *loads;
    struct exceptions_bpf *exceptions;
};

/* Logs why it fails, or which parts are left out. */
int probes_open(const struct probe_options *options, struct probes **probes);
void probes_close(struct probes *probes);
DEFINE_POINTER_CLEANUP(struct probes *, probes_close)

/* All start off. The caller attaches the last two to each job. */
void probes_switch(struct probes *probes, bool watch_crashes, bool watch_loads,
                   bool watch_exceptions);

/* Hands over what is in the ring. It stops after one ring's worth, so a flood cannot hold it. */
void probes_drain(struct probes *probes);

/* How many records found the ring full, ever. */
uint64_t probes_lost_records(const struct probes *probes);
