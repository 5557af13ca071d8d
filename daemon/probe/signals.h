/* The probes on signal delivery. */
#pragma once

#include "file_records.h"
#include "probe/skeleton.h"
#include "python_walk.h"

struct signals_bpf;

int signals_open(const struct probe_setup *setup, struct signals_bpf **signals);
void signals_close(struct signals_bpf *signals);

/* Lets the probes copy the Python frames of processes that map this file. */
void signals_add_interpreter(struct signals_bpf *signals, const struct file_key *file,
                             const struct python_walk *walk);
