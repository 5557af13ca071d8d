#include "cli/job/node_answer.h"

#include <sys/random.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/cli.h"
#include "cli/profile/recording.h"
#include "config/config_files.h"
#include "diagnose/ranks/place.h"
#include "diagnose/slow/sampling.h"

#define TIME_BETWEEN_READINGS SECOND
#define TIME_TO_COMPARE (4 * SECOND)
#define SAMPLES_A_SECOND 100
#define PLACES_KEPT 2 /* of each slice, so that thousands of answers stay small */

/* The service learns of a rank that has no variable only once it has read its process group. */
static void keep_likely_ranks(struct job_members *members)
{
    const bool has_ranks =
        members->rows.count && identity_is_rank(&members->rows.items[0]->identity);
    bool has_all = false;
    size_t ranks = 0;
    VEC_FOREACH(row, &members->rows) {
        ranks += identity_is_rank(&(*row)->identity);
        has_all |= (*row)->identity.local_size && ranks >= (*row)->identity.local_size;
    }
    size_t kept = 0;
    VEC_FOREACH(row, &members->rows)
        if (has_ranks && has_all ? identity_is_rank(&(*row)->identity) : (*row)->is_job)
            members->rows.items[kept++] = *row;
    members->rows.count = kept;
}

static uint64_t wait_of(const struct process *process)
{
    const struct thread *thread = process_find_thread(process, process->place.tid);
    uint64_t longest =
        thread && process->place.call && thread->motion == MOTION_BLOCKED ? thread->motion_ms : 0;
    VEC_FOREACH(group, &process->groups) {
        if (process->place.is_on_gpu)
            longest = MAX(longest, group->transfer_age_us / MILLISECOND);
        VEC_FOREACH(call, &group->collectives)
            longest = MAX(longest, call->age_us / MILLISECOND);
    }
    return longest;
}

/* A wrapper has the number of the rank that it has started, and none of its groups. */
static bool is_wrapper(const struct process *process, const struct job_dump *dump)
{
    VEC_FOREACH(other, &dump->processes)
        if (other->groups.count && !process->groups.count &&
            string_equals(other->identity.rank, process->identity.rank))
            return true;
    return false;
}

static void read_ranks(const struct job_members *members, const struct stack_patterns *rules,
                       bool full, struct sightings *seen, string_list *remarks)
{
    AUTO(job_dump_clear) struct job_dump dump = {0};
    struct stack_matcher matcher = {rules};
    job_dump_read(members, DUMP_BRIEF, &dump);
    VEC_FOREACH(remark, &dump.remarks)
        string_list_add(remarks, string_copy(*remark));
    VEC_FOREACH(process, &dump.processes) {
        const size_t count = seen->ranks.count;
        if (is_wrapper(process, &dump))
            continue;
        rank_place_find(process, &matcher, &process->place);
        sightings_add(seen, &(struct incident){.processes = {process, 1}}, full);
        if (seen->ranks.count == count)
            continue;
        seen->ranks.items[count].waited_ms = wait_of(process);
        seen->ranks.items[count].rendezvous = string_copy(process->identity.rendezvous);
    }
}

/* A pipeline's stage may enter no collective at all, but then its transfers are new ones. */
static void find_movement(struct sighting *rank, const struct sighting *before)
{
    bool has_counters = false;
    VEC_FOREACH(group, &rank->groups)
        VEC_FOREACH(old, &before->groups) {
            if (!group->has_enqueued || !old->has_enqueued ||
                !string_equals(group->name, old->name) ||
                !string_equals(group->backend, old->backend))
                continue;
            has_counters = true;
            if (group->enqueued != old->enqueued || group->completed != old->completed ||
                (old->transfer_age_us &&
                 group->transfer_age_us < old->transfer_age_us + TIME_BETWEEN_READINGS))
                string_list_add(&rank->moved_groups, string_copy(group->name));
        }
    rank->has_moved = has_counters ? rank->moved_groups.count > 0
                                   : before->place.call && before->position != rank->position;
}

/* A job that moves may yet be slow. */
static void add_timelines(const struct job_members *members, struct node_answer *answer)
{
    struct targets targets = {*members};
    AUTO(timeline_list_clear) timeline_list timelines = {0};
    VEC_FOREACH(rank, &answer->ranks)
        if (targets.list.count < MAX_PROFILED)
            VEC_PUSH(&targets.list, (struct target){node_find_row(&members->node, rank->pid)});
    recording_take(&targets, &(struct recording_options){TIME_TO_COMPARE, SAMPLES_A_SECOND, true},
                   &timelines);
    for (size_t i = 0; i < timelines.count; i++) {
        struct timeline *kept = &answer->ranks.items[i].timeline;
        kept->rank = string_copy(answer->ranks.items[i].rank);
        SWAP(kept->slices, timelines.items[i].slices);
        VEC_FOREACH(slice, &kept->slices) {
            time_spent_prune(&slice->places, PLACES_KEPT);
            slice->loops.count = MIN(slice->loops.count, 1);
        }
    }
    VEC_FREE(&targets.list);
}

int node_answer_print(const char *job, const char *user_id, bool full)
{
    AUTO(job_members_clear) struct job_members members = {.user_id = user_id};
    if (job_members_find(job, true, &members) < 0)
        return EXIT_FAILURE;
    struct utsname system;
    uname(&system);
    struct node_answer answer = {string_copy(getenv("SLURMD_NODENAME") ?: system.nodename),
                                 members.rows.count ? members.rows.items[0]->uid : 0,
                                 members.rows.count};
    AUTO(config_clear) struct config config = {0};
    free(config_load(&(struct config_source){0}, &config));
    keep_likely_ranks(&members);

    AUTO(sightings_clear) struct sightings earlier = {0}, later = {0};
    read_ranks(&members, &config.rules, full, &earlier, &answer.remarks);
    if (earlier.ranks.count) {
        usleep(TIME_BETWEEN_READINGS);
        read_ranks(&members, &config.rules, full, &later, &answer.remarks);
    }
    bool has_moved = false;
    VEC_FOREACH(rank, &later.ranks) {
        VEC_FOREACH(before, &earlier.ranks)
            if (before->pid == rank->pid)
                find_movement(rank, before);
        has_moved |= rank->has_moved;
        VEC_PUSH(&answer.ranks, TAKE(*rank));
    }
    if (has_moved)
        add_timelines(&members, &answer);
    uint64_t sender = clock_realtime();
    AUTO_TEXT struct text lines = {0};
    (void)!getrandom(&sender, sizeof(sender), 0);
    node_answer_encode(&answer, sender, &lines);
    schema_clear(&node_answer_schema, &answer);
    return cli_print(lines.data);
}
