#include "service/control/node_view.h"

#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "model/self_test.h"
#include "service/control/answers.h"
#include "service/control/rows.h"
#include "service/hang/open_hangs.h"
#include "service/process/identities.h"
#include "service/publish/recent.h"
#include "service/slow/sampled.h"

#define MAX_QUIET_ROWS 8192

static void add_incidents(const struct control_needs *needs, const struct peer *peer,
                          struct node *node)
{
    for (size_t i = needs->recent->incidents.count; i-- > 0;) {
        const struct recent_incident *recent = &needs->recent->incidents.items[i];
        if (!peer_may_see(peer, recent->summary.uid, recent->is_privileged))
            continue;
        schema_copy(&node_incident_schema, &recent->summary,
                    VEC_PUSH(&node->incidents, (struct node_incident){0}));
        if (recent->summary.kind == INCIDENT_CRASH &&
            !string_equals(recent->summary.cause, SELF_TEST_CAUSE) &&
            recent->summary.time_us + HOUR > node->time_us)
            node->recent_crashes += recent->count;
    }
}

/* Not of an earlier process that had its pid. */
static const char *latest_incident_of(const struct watched_process *process,
                                      const struct node *node)
{
    const uint64_t age = clock_monotonic() - process->sample.start_ns / 1000;
    const uint64_t started_at_us = clock_realtime() - age;
    VEC_FOREACH(incident, &node->incidents)
        if (incident->pid == process->pid && incident->time_us >= started_at_us)
            return incident->id;
    return NULL;
}

static void add_row(const struct control_needs *needs, const struct peer *peer,
                    const struct watched_process *process, struct node *node)
{
    struct node_row row = row_of(process, clock_monotonic());
    identities_complete(needs->identities, process, row.uid, &row.identity);
    sampled_complete_row(needs->sampled, process, &row);
    const struct open_hang *open = open_hangs_find(needs->open_hangs, process->pid);
    const struct incident *hang = open ? &open->incident : NULL;
    /* A hang that it shares with a setuid relative tells of that one's stacks. */
    if (hang && peer_may_see(peer, row.uid, incident_is_privileged(hang))) {
        row.is_blamed = incident_subject(hang)->pid == process->pid;
        node->open_hangs += row.is_blamed;
        row.state = process->is_paused                       ? ROW_PAUSED
                    : hang->confidence == CONFIDENCE_CERTAIN ? ROW_DEADLOCK
                                                             : ROW_HUNG;
        row.longest_wait_ms = (clock_monotonic() - open->began_at) / MILLISECOND;
        row.progress_age_ms = row.longest_wait_ms;
        string_replace(&row.own_line, string_copy(open->own_line));
        row.incident_id = string_copy(hang->id);
        string_replace(&row.reason, string_copy(hang->why));
    }
    if (!row.incident_id)
        row.incident_id = string_copy(latest_incident_of(process, node));
    node->threads += row.threads;
    VEC_PUSH(&node->rows, row);
}

static uint32_t count_jobs(const struct node *node)
{
    VEC(const char *) ids = {0};
    VEC_FOREACH(row, &node->rows)
        if (row->identity.job_id)
            VEC_PUSH(&ids, row->identity.job_id);
    VEC_SORT(&ids, compare_strings);
    uint32_t count = 0;
    VEC_FOREACH(id, &ids)
        count += id == ids.items || compare_strings(id - 1, id) != 0;
    VEC_FREE(&ids);
    return count;
}

void node_view(const struct control_needs *needs, const struct peer *peer, struct node *node)
{
    struct utsname system;
    node->host = uname(&system) == 0 ? string_copy(system.nodename) : NULL;
    node->version = string_copy(MLMON_VERSION);
    needs->describe_daemon(needs->context, node);
    node->is_own_only = !peer->sees_all;
    node->has_other_pids = peer->has_other_pids;
    add_incidents(needs, peer, node);
    VEC_FOREACH(each, &needs->table->processes) {
        const struct watched_process *process = *each;
        if (process->threads.count &&
            peer_may_see(peer, process->sample.uid, process->sample.is_privileged) &&
            !workers_own(needs->workers, &process->sample) &&
            (node->rows.count < MAX_QUIET_ROWS || process->is_job || process->looks.hang_count))
            add_row(needs, peer, process, node);
    }
    node->jobs = count_jobs(node);
}
