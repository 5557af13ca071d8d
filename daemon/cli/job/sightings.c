#include "cli/job/sightings.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "diagnose/frames.h"
#include "diagnose/look_line.h"
#include "format/frame_name.h"
#include "model/same_job.h"

#define FIELDS_UP_TO_LOOK 10
#define NATIVE_FRAMES_UNDER_PYTHON 2
#define COMMUNICATION_MODULES "libmpi*|libnccl*|librccl*"
/* One node cannot tell which side of a mismatch is the job's majority. Under NCCL, a rank waits
 * for its peers by waiting for its GPU. */
#define CAUSES_WITHOUT_BLAME "waiting-on-peers|collective-*|rendezvous-incomplete|gpu-wait"

static const struct field sighting_fields[] = {
    FIELD(sighting, rank, STRING),
    FIELD(sighting, host, STRING),
    FIELD(sighting, pid, U32),
    FIELD(sighting, step, STRING),
    FIELD(sighting, id, STRING),
    FIELD(sighting, time_us, U64),
    FIELD(sighting, kind, ENUM, .names = incident_kind_names, .always = true),
    FIELD(sighting, cause, STRING),
    FIELD(sighting, why, STRING),
    FIELD(sighting, look, STRING),
    FIELD(sighting, rank_number, U32),
    FIELD(sighting, world_size, U32),
    FIELD(sighting, position, HEX),
    FIELD(sighting, frames, STRING_LIST),
    FIELD(sighting, groups, LIST, .schema = &rank_group_schema),
    FIELD(sighting, place, OBJECT, .schema = &rank_place_schema),
    FIELD(sighting, rendezvous, STRING),
    FIELD(sighting, has_moved, BOOL),
    FIELD(sighting, moved_groups, STRING_LIST),
    FIELD(sighting, waited_ms, U64),
    FIELD(sighting, timeline, OBJECT, .schema = &timeline_schema),
};
const struct schema sighting_schema = {sizeof(struct sighting), sighting_fields, FIELDS_UP_TO_LOOK};
const struct schema whole_sighting_schema = {sizeof(struct sighting), sighting_fields,
                                             ARRAY_SIZE(sighting_fields)};

static const struct stack *telling_stack(const struct incident *incident,
                                         const struct process *process)
{
    uint32_t tid = process->signal.is_fault ? process->signal.tid : process->place.tid ?: process->pid;
    VEC_FOREACH(culprit, &incident->culprits) {
        if (culprit->pid == process->pid) {
            tid = culprit->tid;
            break;
        }
    }
    return process_stack_of(process, process_find_thread(process, tid));
}

/* No offset where there is a name: hosts may have different builds of a library. */
static char *label_of(const struct frame *frame, bool full)
{
    AUTO_FREE char *name = full ? string_copy(frame->function) : frame_short_name(frame);
    const char *path = frame->file ?: frame->module;
    const char *where = full ? path : path_base_name(path);
    if (!name && frame->module)
        return string_format("%s+0x%" PRIx64, full ? frame->module : path_base_name(frame->module),
                             frame->offset);
    if (frame->file && frame->line)
        return string_format("%s (%s:%" PRIu32 ")", string_or(name, "??"), where, frame->line);
    if (where)
        return string_format("%s (%s)", string_or(name, "??"), where);
    return string_copy(string_or(name, "??"));
}

/* Where a rank spins inside its collective differs from one look to the next, so the place ends at
 * the call into the library. */
static void add_frames(struct sighting *sighting, const struct stack *stack, bool full)
{
    const struct frame *python = stack_innermost_python(stack, false);
    size_t natives = 0;
    bool is_inside_call = false;
    sighting->position = HASH_START;
    for (size_t i = MIN(stack->frames.count, MAX_FRAMES); i-- > 0;) {
        const struct frame *frame = &stack->frames.items[i];
        if (!full && (frame->plumbing || frame->language == LANGUAGE_KERNEL))
            continue;
        const bool is_shown = full || !python || frame >= python ||
                              natives++ < NATIVE_FRAMES_UNDER_PYTHON ||
                              (!is_inside_call && frame_is_in_module(frame, COMMUNICATION_MODULES));
        if (!is_shown)
            continue;
        const char *label = *VEC_PUSH(&sighting->frames, label_of(frame, full));
        if (is_inside_call || frame->plumbing || frame->language == LANGUAGE_KERNEL)
            continue;
        is_inside_call = frame_is_in_module(frame, COMMUNICATION_MODULES);
        if (is_inside_call || !python || frame->language == LANGUAGE_PYTHON)
            sighting->position = hash_string(sighting->position, label);
    }
}

/* The backward thread has none of the job's code, and a spinner's place inside its call says
 * nothing. */
static char *look_at(const struct process *process, const struct stack *stack)
{
    const struct stack *main = process_main_stack(process);
    if (!stack_innermost_python(stack, false) && stack_innermost_python(main, false))
        return stack_look_from_script(main);
    const bool is_in_call =
        stack == process_stack_of(process, process_find_thread(process, process->place.tid)) &&
        process->place.depth < stack->frames.count;
    const struct stack outer =
        stack_from(stack, is_in_call ? stack->frames.items + process->place.depth : NULL);
    return stack_look_from_script(&outer);
}

static struct sighting sighting_of(const struct incident *incident, const struct process *process,
                                   bool is_blamed)
{
    return (struct sighting){
        .id = string_copy(string_or(incident->id, "")),
        .host = string_copy(string_or(incident->host, "an unknown host")),
        .step = string_copy(process->identity.step),
        .cause = string_copy(incident->cause),
        .rank = string_copy(process->identity.rank),
        .pid = process->pid,
        .time_us = incident->time_us,
        .kind = incident->kind,
        .why = is_blamed ? string_copy(incident->why) : NULL,
        .world_size = process->identity.world_size <= MAX_RANKS ? process->identity.world_size : 0,
        .is_blamed = is_blamed,
    };
}

static bool parse_rank(const struct identity *identity, uint32_t *rank)
{
    if (!identity_is_rank(identity))
        return false;
    char *end;
    const unsigned long number = strtoul(identity->rank, &end, 10);
    *rank = number;
    return end > identity->rank && !*end && number < MAX_RANKS;
}

/* An incident can show other jobs that its own waits for. The oldest name no job at all. */
static bool is_of_other_job(const struct process *process, const struct process *subject)
{
    const struct job_mark job = process_job_mark(process), own = process_job_mark(subject);
    return !is_same_job(job, own) && (job.uid != own.uid || job.id || job.label || own.label);
}

bool cause_is_waiting(const char *cause)
{
    return string_matches(cause, CAUSES_WITHOUT_BLAME);
}

void sightings_add(struct sightings *sightings, const struct incident *incident, bool full)
{
    if (incident->kind == INCIDENT_RECOVERED && incident->hang_id)
        VEC_PUSH(&sightings->recovered_ids, string_copy(incident->hang_id));
    if (incident_closes_hang(incident) || incident->kind == INCIDENT_LOAD_FAILURE ||
        incident->kind == INCIDENT_SLOW)
        return;
    const struct process *subject = incident_subject(incident);
    if (incident_is_alarm(incident))
        VEC_PUSH(&sightings->alarms, sighting_of(incident, subject, true));

    const bool blames = !incident->follows_id && !cause_is_waiting(incident->cause);
    VEC_FOREACH(process, &incident->processes) {
        uint32_t rank;
        if (!parse_rank(&process->identity, &rank) || is_of_other_job(process, subject))
            continue;
        /* A rank answers for its helpers. */
        const bool is_subject = string_equals(subject->identity.rank, process->identity.rank);
        struct sighting sighting = sighting_of(incident, process, blames && is_subject);
        sighting.rank_number = rank;
        const struct stack *stack = telling_stack(incident, process);
        add_frames(&sighting, stack, full);
        sighting.look = look_at(process, stack);
        schema_copy(&rank_place_schema, &process->place, &sighting.place);
        VEC_FOREACH(group, &process->groups)
            schema_copy(&rank_group_schema, group,
                        VEC_PUSH(&sighting.groups, (struct rank_group){0}));
        VEC_PUSH(&sightings->ranks, sighting);
    }
}

void sightings_clear(struct sightings *sightings)
{
    VEC_FOREACH(sighting, &sightings->ranks)
        schema_clear(&whole_sighting_schema, sighting);
    VEC_FOREACH(sighting, &sightings->alarms)
        schema_clear(&sighting_schema, sighting);
    VEC_FREE(&sightings->ranks);
    VEC_FREE(&sightings->alarms);
    string_list_clear(&sightings->recovered_ids);
}
