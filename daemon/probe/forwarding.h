/* Tells a signal that was sent to mlmon alone from one that its command got too. */
#pragma once

#include "base/clock.h"
#include "probe/skeleton.h"

/* A scheduler signals a job's processes one by one, within this time. */
#define SAME_SENDING (100 * MILLISECOND)

struct forwarding_bpf;

/* NULL if the kernel refuses; the other functions accept that. */
struct forwarding_bpf *forwarding_open(void);
void forwarding_close(struct forwarding_bpf *forwarding);

void forwarding_set_command(struct forwarding_bpf *forwarding, uint32_t pid);

/* Ask it SAME_SENDING after the signal came. */
bool forwarding_is_needed(const struct forwarding_bpf *forwarding, int signal);
