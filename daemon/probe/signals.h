/* The probes on signal delivery. */
#pragma once

#include "probe/skeleton.h"

struct signals_bpf;

int signals_open(const struct probe_setup *setup, struct signals_bpf **signals);
void signals_close(struct signals_bpf *signals);
