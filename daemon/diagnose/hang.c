#include "base/alloc.h"
#include "diagnose/hang_rules.h"

/* Best evidence first. */
static const hang_rule rules[] = {find_cycle, find_openmp_barrier};

static void mention_loading(struct incident *incident)
{
    VEC_FOREACH(id, &incident->culprits) {
        const char *library = suspect_find(incident, id->pid, id->tid).thread->loading;
        if (library && !strstr(incident->why, library))
            string_replace(&incident->why, string_format("%s; thread %u is loading %s",
                                                         incident->why, id->tid, library));
    }
}

bool diagnose_hang(struct incident *incident, const struct hang_criteria *criteria)
{
    ARRAY_FOREACH(rule, rules) {
        if ((*rule)(incident, criteria)) {
            mention_loading(incident);
            verdict_finish(incident, INCIDENT_HANG);
            return true;
        }
    }
    return false;
}

void diagnose_recovery(struct incident *incident, const struct incident *hang, bool has_exited)
{
    const uint32_t tid = hang->culprits.items[0].tid;
    verdict_set(incident, CONFIDENCE_CERTAIN, hang->cause,
                has_exited ? string_copy("the process that hung has exited with status 0")
                           : string_format("the hang is over: thread %u is moving again", tid),
                "nothing to do now, but what stalled once can stall again.");
    incident->hang_id = string_copy(hang->id);
    incident->fingerprint = string_copy(hang->fingerprint);
    incident->look = string_copy(hang->look);
    verdict_finish(incident, INCIDENT_RECOVERED);
}
