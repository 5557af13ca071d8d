/* What a GPU's fault means, alone and for a hang or a crash. */
#pragma once

#include "model/incident.h"

struct gpu_meaning {
    const char *cause;
    enum usual_cause usual_cause;
    bool is_alarm;
    const char *why, *next;
};

/* Never NULL. Faults of one cause give the same pointer. */
const struct gpu_meaning *gpu_meaning_of(const struct gpu_fault *fault);

/* Whether they are two lines about one event: Xid 79, and the same in words. */
bool gpu_faults_are_twins(const struct gpu_fault *fault, const struct gpu_fault *other);

/* For an incident that has only its fault and its related ids. */
void diagnose_gpu_error(struct incident *incident);

/* Adds to a diagnosed hang or crash the fault that gpu-error `id` reported. */
void diagnose_join_gpu_fault(struct incident *incident, const struct gpu_fault *fault,
                             const char *id, uint64_t age_ms);
