#include "probe/unsaved.h"

#include "base/clock.h"
#include "base/vec.h"
#include "signals.skel.h"

#define QUIET_TIME SECOND
#define LONGEST_COUNT MINUTE

static bool is_due(const struct unsaved_crashes *crashes)
{
    const uint64_t now = clock_monotonic();
    return crashes->count && (now >= crashes->latest.time_ns / 1000 + QUIET_TIME ||
                              now >= crashes->first_ns / 1000 + LONGEST_COUNT);
}

/* Before Linux 5.14 this takes two steps, and a crash between them goes uncounted. */
static bool take(int map, const struct crash_site *site, struct unsaved_crashes *crashes)
{
    return bpf_map_lookup_and_delete_elem(map, site, crashes) == 0 ||
           bpf_map_delete_elem(map, site) == 0;
}

void unsaved_take(const struct signals_bpf *signals, bool takes_all, unsaved_handler handler,
                  void *context)
{
    if (!signals)
        return;
    const int map = bpf_map__fd(signals->maps.unsaved);
    /* Listed first: a walk starts over when its key is removed. */
    VEC(struct crash_site) sites = {0};
    for (struct crash_site next;
         bpf_map_get_next_key(map, sites.count ? VEC_END(&sites) - 1 : NULL, &next) == 0;)
        VEC_PUSH(&sites, next);

    VEC_FOREACH(site, &sites) {
        struct unsaved_crashes crashes;
        if (bpf_map_lookup_elem(map, site, &crashes) == 0 && (takes_all || is_due(&crashes)) &&
            take(map, site, &crashes) && crashes.count)
            handler(context, &crashes, site->signal != 0);
    }
    VEC_FREE(&sites);
}
