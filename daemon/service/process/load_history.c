#include "service/process/load_history.h"

#include <stdio.h>

#include "base/alloc.h"
#include "model/command.h"
#include "model/records.h"

#define LOADS_KEPT 32
#define FAILURES_KEPT 16

static void remove_load(struct load_history *history, size_t index)
{
    free(history->loads.items[index].library);
    VEC_REMOVE(&history->loads, index);
}

static void remove_failure(struct load_history *history, size_t index)
{
    free(history->failures.items[index].library);
    free(history->failures.items[index].reason);
    VEC_REMOVE(&history->failures, index);
}

void load_history_clear(struct load_history *history)
{
    while (history->loads.count)
        remove_load(history, history->loads.count - 1);
    while (history->failures.count)
        remove_failure(history, history->failures.count - 1);
    VEC_FREE(&history->loads);
    VEC_FREE(&history->failures);
    string_replace(&history->command, NULL);
}

static size_t least_needed_load(const struct load_history *history)
{
    for (size_t i = 0; i < history->loads.count; i++)
        if (history->loads.items[i].has_returned)
            return i;
    return 0;
}

void load_history_add(struct load_history *history, const struct load_record *record)
{
    /* A call that encloses this one would be higher on the stack. */
    VEC_FOREACH(load, &history->loads)
        if (load->tid == record->tid && load->sp <= record->sp)
            load->has_returned = true;
    if (history->loads.count == LOADS_KEPT)
        remove_load(history, least_needed_load(history));
    VEC_PUSH(&history->loads, (struct recent_load){
                                  .library = string_copy_n(record->library, LOAD_TEXT_SIZE),
                                  .time = record->time_ns / 1000,
                                  .sp = record->sp,
                                  .tid = record->tid,
                                  .is_query = record->is_query,
                              });
}

static struct recent_load *find_call(const struct load_history *history, uint32_t tid, uint64_t sp)
{
    for (size_t i = history->loads.count; i-- > 0;)
        if (history->loads.items[i].tid == tid && history->loads.items[i].sp == sp)
            return &history->loads.items[i];
    return NULL;
}

static char *word_like_dlerror(const struct load_failure_record *record)
{
    struct text reason = {0};
    if (record->object[0])
        text_format(&reason, "%.*s: ", LOAD_TEXT_SIZE, record->object);
    text_format(&reason, "%.*s", LOAD_TEXT_SIZE, record->reason);
    if (record->error > 0)
        text_format(&reason, ": %s", strerror(record->error));
    return reason.data;
}

void load_history_fail(struct load_history *history, const struct load_failure_record *record)
{
    struct recent_load *call = find_call(history, record->tid, record->sp);
    if (!call || call->is_query || call->has_failed)
        return;
    call->has_failed = true;
    string_replace(
        &history->command,
        command_from_arguments(record->arguments, MIN(record->arguments_size, LOAD_TEXT_SIZE)));

    struct recent_failure failure = {
        .library = call->library[0] ? string_copy(call->library)
                                    : string_copy_n(record->object, LOAD_TEXT_SIZE),
        .reason = word_like_dlerror(record),
        .first_time = record->time_ns / 1000,
        .time = record->time_ns / 1000,
        .count = 1,
    };
    for (size_t i = 0; i < history->failures.count; i++) {
        const struct recent_failure *earlier = &history->failures.items[i];
        if (string_equals(earlier->library, failure.library) &&
            string_equals(earlier->reason, failure.reason)) {
            failure.count += earlier->count;
            failure.first_time = earlier->first_time;
            failure.is_reported = earlier->is_reported;
            remove_failure(history, i);
            break;
        }
    }
    if (history->failures.count == FAILURES_KEPT)
        remove_failure(history, 0);
    VEC_PUSH(&history->failures, failure);
}

void load_history_write_running(const struct load_history *history, struct text *records)
{
    VEC_FOREACH(load, &history->loads) {
        if (load->has_returned)
            continue;
        struct load_record record = {
            .process.header = {.type = RECORD_LOAD, .size = sizeof(record)},
            .time_ns = load->time * 1000,
            .sp = load->sp,
            .tid = load->tid,
        };
        snprintf(record.library, sizeof(record.library), "%s", load->library);
        text_append(records, &record, sizeof(record));
    }
}

void load_history_report(const struct load_history *history, uint64_t now, struct process *process)
{
    for (size_t i = history->failures.count; i-- > 0;) {
        const struct recent_failure *failure = &history->failures.items[i];
        VEC_PUSH(&process->failed_loads, (struct failed_load){
                                             .library = string_copy(failure->library),
                                             .reason = string_copy(failure->reason),
                                             .count = failure->count,
                                             .age_ms = (now - MIN(now, failure->time)) / 1000,
                                         });
    }
}

void load_history_report_loads(const struct load_history *history, uint64_t now,
                               struct process *process)
{
    for (size_t i = history->loads.count; i-- > 0;) {
        const struct recent_load *load = &history->loads.items[i];
        if (!load->is_query && !load->has_failed)
            VEC_PUSH(&process->loads, (struct load){string_copy(load->library),
                                                    (now - MIN(now, load->time)) / 1000});
    }
}
