/* Samplers that answer a client's request for a profile, on that client's own socket. */
#pragma once

#include "diagnose/slow/sampling.h"
#include "pool/sampler.h"

struct client_profile {
    struct sampler sampler;
    uint32_t uid, rate;
    uint64_t deadline;
};

typedef VEC(struct client_profile) profile_list;

/* Ends those that are done or overdue. */
void profiles_tick(profile_list *profiles, uint64_t now);
void profiles_clear(profile_list *profiles);

bool profiles_have_room(const profile_list *profiles, uint32_t uid, uint32_t rate);

/* Takes a sampler that has been started. */
void profiles_add(profile_list *profiles, struct sampler sampler, uint32_t uid, uint32_t rate,
                  uint64_t duration);
