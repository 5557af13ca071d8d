#include "service/files/listings.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "service/process/libraries.h"
#include "service/process/selections.h"
#include "sys/timer.h"

#define TIME_TO_MAP (3 * MILLISECOND)
#define TIME_TO_START (MILLISECOND / 2)
/* A pass may visit every thread of the node, so its cost sets how often it may run. That is
 * CPU time: waiting for a CPU must not put off the first sight of an interpreter. */
#define REST_PER_PASS_TIME 20
#define MAX_DUE 256 /* in one turn of the event loop */

struct listings {
    const struct parts *parts;
    sd_event_source *timer;
    uint64_t resting_until;
    /* Of the process being listed. */
    uint64_t code_start;
    struct program_key program;
};

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
    listings_refresh(context);
    return 0;
}

struct listings *listings_new(const struct parts *parts)
{
    struct listings *listings = NEW(struct listings);
    listings->parts = parts;
    listings->timer = timer_add(parts->loop, on_timer, listings);
    sd_event_source_set_time_accuracy(listings->timer, 1);
    return listings;
}

void listings_free(struct listings *listings)
{
    sd_event_source_disable_unref(listings->timer);
    free(listings);
}

static void wake_for(struct listings *listings, const struct watched_process *process)
{
    /* Anything later can wait for a scan. */
    if (process->list_at && process->list_at < clock_monotonic() + SECOND)
        timer_advance(listings->timer, MAX(process->list_at, listings->resting_until));
}

void listings_expect_change(struct listings *listings, struct watched_process *process)
{
    libraries_expect_change(process, clock_monotonic() + TIME_TO_MAP);
    wake_for(listings, process);
}

void listings_add_exec(struct listings *listings, struct watched_process *process)
{
    process->listed_code_pages = process->sample.code_pages;
    libraries_expect_change(process, clock_monotonic() + TIME_TO_START);
    wake_for(listings, process);
}

void listings_apply_selection(struct listings *listings, struct watched_process *process)
{
    const struct parts *parts = listings->parts;
    const bool was_ignored = process->is_ignored;
    if (selections_apply(&parts->config->selectors, parts->table, parts->probes, process) ||
        process->is_ignored != was_ignored)
        listings_expect_change(listings, process);
}

void listings_refresh(struct listings *listings)
{
    const struct parts *parts = listings->parts;
    const uint64_t now = clock_monotonic();
    VEC(uint32_t) due = {0};
    struct watched_process *next = NULL;
    VEC_FOREACH(each, &parts->table->processes) {
        struct watched_process *process = *each;
        if (!libraries_are_due(process, now)) {
            if (process->list_at > now && (!next || process->list_at < next->list_at))
                next = process;
            continue;
        }
        if (workers_own(parts->workers, &process->sample))
            continue;
        if (due.count == MAX_DUE) {
            timer_advance(listings->timer, now + TIME_TO_MAP);
            break;
        }
        /* Before the listing, or an exit just after it would not be heard of. */
        if (!process->listed_at)
            life_follow(parts->probes->life, process->pid);
        VEC_PUSH(&due, process->pid);
    }
    if (next)
        wake_for(listings, next);
    const uint64_t cpu_before = clock_cpu();
    for (size_t done = 0; parts->probes->libraries && done < due.count; done += LISTINGS_PER_PASS) {
        libraries_list(parts->probes->libraries, due.items + done, due.count - done);
        listings->resting_until = now + (clock_cpu() - cpu_before) * REST_PER_PASS_TIME;
        probes_drain(parts->probes);
    }
    VEC_FREE(&due);
}

static void add_library(struct listings *listings, struct watched_process *process,
                        const struct mapping_record *mapping)
{
    const struct parts *parts = listings->parts;
    AUTO_FREE char *path = mapping_record_path(mapping);
    const bool is_main_program =
        mapping->start <= listings->code_start && listings->code_start < mapping->end;
    libraries_add(process, path, is_main_program);
    if (library_may_be_interpreter(path, mapping->file.size, is_main_program) &&
        pinned_files_want_program(parts->pinned_files, &mapping->file, process))
        pinned_files_use(parts->pinned_files, PIN_INTERPRETER, mapping);
    if (mapping->flags & MAPPING_DELETED)
        pinned_files_use(parts->pinned_files, PIN_DELETED_FILE, mapping);
}

void listings_add_record(struct listings *listings, const struct record *record)
{
    const struct parts *parts = listings->parts;
    struct watched_process *process = table_find(parts->table, record->header.pid);
    if (!process)
        return;
    if (record->header.type == RECORD_LIBRARIES_BEGIN) {
        const struct process_detail detail = RECORD_AS(process_detail, record);
        const uint64_t now = clock_monotonic();
        listings->code_start = detail.code_start;
        listings->program = (struct program_key){detail.program_inode, detail.root};
        libraries_begin(table_add(parts->table, &detail.sample, now), now);
        pinned_files_begin(parts->pinned_files, &detail);
    } else if (record->header.type == RECORD_LIBRARIES_PLACEMENT) {
        identities_place(process, record);
    } else if (record->header.type == RECORD_LIBRARY) {
        const struct mapping_record mapping = RECORD_AS(mapping_record, record);
        add_library(listings, process, &mapping);
    } else {
        pinned_files_end(parts->pinned_files, process->pid);
        listings_apply_selection(listings, process);
        libraries_end(process);
        identities_learn(parts->identities, process);
        if (process->is_job && !process->is_ignored) {
            signals_add_job(parts->probes->signals, &process->sample);
            life_add_job_program(parts->probes->life, &listings->program);
        }
        wake_for(listings, process);
    }
}
