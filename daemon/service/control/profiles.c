#include "service/control/profiles.h"

#define MAX_SAMPLERS 128
/* Samples a second, of all together. They take about one of the two cores that the unit allows. */
#define MAX_TOTAL_RATE 5000
#define TIME_TO_ANSWER MINUTE

void profiles_tick(profile_list *profiles, uint64_t now)
{
    for (size_t i = profiles->count; i-- > 0;) {
        struct client_profile *profile = &profiles->items[i];
        if (now < profile->deadline && !sampler_has_ended(&profile->sampler))
            continue;
        sampler_end(&profile->sampler);
        VEC_REMOVE(profiles, i);
    }
}

void profiles_clear(profile_list *profiles)
{
    profiles_tick(profiles, UINT64_MAX);
    VEC_FREE(profiles);
}

bool profiles_have_room(const profile_list *profiles, uint32_t uid, uint32_t rate)
{
    size_t own = 0;
    VEC_FOREACH(profile, profiles) {
        own += profile->uid == uid;
        rate += profile->rate;
    }
    return own < MAX_PROFILED && profiles->count < MAX_SAMPLERS && rate <= MAX_TOTAL_RATE;
}

void profiles_add(profile_list *profiles, struct sampler sampler, uint32_t uid, uint32_t rate,
                  uint64_t duration)
{
    VEC_PUSH(profiles, (struct client_profile){sampler, uid, rate,
                                               clock_monotonic() + duration + TIME_TO_ANSWER});
}
