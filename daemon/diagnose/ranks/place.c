#include "diagnose/ranks/place.h"

#include "base/alloc.h"
#include "base/text.h"
#include "diagnose/frames.h"

#define LAST_CALLS "MPI_Finalize|ompi_mpi_finalize|destroy_process_group"

static const struct frame *collective_frame(const struct pattern_match matches[ROLE_COUNT])
{
    return matches[ROLE_RENDEZVOUS].frame ?: matches[ROLE_COLLECTIVE].frame;
}

char *collective_name(const struct pattern_match matches[ROLE_COUNT])
{
    if (!collective_frame(matches))
        return NULL;
    const char *function = string_or(collective_frame(matches)->function, "a collective");
    function += string_starts_with(function, "PMPI_");
    /* MPI 4 has each call a second time, for large counts. */
    const size_t suffix = string_matches(function, "MPI_*_c") ? strlen("_c") : 0;
    return string_copy_n(function, strcspn(function, "(") - suffix);
}

static bool is_exiting(const struct pattern_match matches[ROLE_COUNT])
{
    const struct stack_pattern *place = matches[ROLE_NEVER_IDLE].pattern;
    return matches[ROLE_SHUTDOWN].pattern || (place && string_equals(place->name, "exit-stuck"));
}

void rank_place_find(const struct process *process, struct stack_matcher *matcher,
                     struct rank_place *place)
{
    schema_clear(&rank_place_schema, place);
    VEC_FOREACH(thread, &process->threads) {
        const struct stack *stack = process_stack_of(process, thread);
        if (thread->state == THREAD_EXITING)
            continue;
        struct pattern_match matches[ROLE_COUNT];
        stack_matcher_match(matcher, process, stack, matches);
        const bool is_main = thread->tid == process->pid || !place->tid;
        const struct frame *call = collective_frame(matches) ?: matches[ROLE_GPU].frame;
        place->is_leaving |= is_main && is_exiting(matches);
        const bool is_program =
            matches[ROLE_PROGRAM].pattern && stack_innermost_python(stack, true);
        if (!place->tid || (is_program && !place->is_on_gpu))
            place->tid = thread->tid;
        /* A library keeps threads of its own in such calls. */
        if (!call || (place->is_on_gpu && !collective_frame(matches)) ||
            !(is_main || stack_innermost_python(stack, false) || matches[ROLE_BACKWARD].pattern))
            continue;
        *place = (struct rank_place){thread->tid,
                                     collective_name(matches),
                                     call - stack->frames.items,
                                     matches[ROLE_GPU].pattern,
                                     matches[ROLE_RENDEZVOUS].pattern,
                                     place->is_leaving};
        if (place->call) {
            place->is_leaving = string_matches(place->call, LAST_CALLS);
            return;
        }
    }
}
