#include "service/kernel_log/device_errors.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/window.h"
#include "diagnose/device.h"
#include "probe/kernel_log.h"
#include "service/kernel_log/fault_line.h"
#include "service/publish/publisher.h"
#include "sys/state_file.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* its inode is fixed */
#define MAX_SERIES 256
#define MAX_CASUALTIES 256
#define FIRST_WINDOW (10 * SECOND)
#define LONGEST_WINDOW (10 * MINUTE)
#define TIME_KEPT HOUR
#define SAME_TIME MINUTE
#define GRAVEST 3
/* A job can outlive its GPU by a collective's timeout. */
#define HARDWARE_REACH (30 * MINUTE)

/* The faults of one device that have one code. */
struct series {
    struct device_fault latest;
    char *id; /* of its latest entry */
    uint32_t merged;
    uint64_t seen_at;
    struct window window; /* of no length once a window has passed in silence */
};

/* A hang or a crash, which a later fault may explain. */
struct casualty {
    struct incident outline; /* its id and kind, and each process's pid and GPUs */
    uint64_t time;
};

struct device_errors {
    const struct parts *parts;
    struct kernel_log log;
    struct firmware_section section;
    sd_event_source *reader;
    VEC(struct series) series;
    VEC(struct casualty) casualties;
    struct state_file file; /* how far the log has been read */
    bool is_catching_up;
};

static const struct field kernel_log_fields[] = {FIELD(kernel_log, next_sequence, U64)};
static DEFINE_SCHEMA(kernel_log);

/* Only of NVIDIA's GPUs is it known which processes have them open. */
static bool is_of_nvidia(const struct device_fault *fault)
{
    return fault->source < FAULT_AMD;
}

static bool touches(const struct device_errors *errors, const struct device_fault *fault,
                    const struct incident *incident)
{
    if (!is_of_nvidia(fault))
        return true;
    const struct gpu *faulty = gpu_inventory_find(errors->parts->gpu_inventory, fault->pci);
    const bool touches_all = fault->source == FAULT_SXID && fault_meaning_of(fault)->is_alarm;
    VEC_FOREACH(process, &incident->processes)
        VEC_FOREACH(gpu, &process->identity.gpus)
            if (touches_all || (faulty && gpu->minor == faulty->minor))
                return true;
    return fault->pid && incident_find_process(incident, fault->pid);
}

static bool is_current(const struct device_errors *errors, const struct casualty *casualty,
                       uint64_t now)
{
    if (casualty->outline.kind != INCIDENT_HANG)
        return now < casualty->time + SAME_TIME;
    const struct open_hang *hang =
        open_hangs_find(errors->parts->open_hangs, incident_subject(&casualty->outline)->pid);
    return hang && string_equals(hang->incident.id, casualty->outline.id);
}

static void report(struct device_errors *errors, struct series *series)
{
    const uint64_t now = clock_monotonic();
    if (!series->merged)
        return;
    AUTO(incident_clear)
    struct incident incident = {
        .id = publisher_stable_id(now, series - errors->series.items),
        .repeats = series->merged > 1 ? series->merged : 0,
    };
    struct device_fault copy;
    schema_copy(&device_fault_schema, &series->latest, &copy);
    incident_add_fault(&incident, copy);
    VEC_FOREACH(casualty, &errors->casualties)
        if (is_current(errors, casualty, now) &&
            touches(errors, &series->latest, &casualty->outline))
            string_list_add(&incident.related_ids, string_copy(casualty->outline.id));
    if (errors->is_catching_up)
        VEC_PUSH(&incident.remarks,
                 string_copy("the kernel logged this while mlmon was not running"));
    series->merged = 0;
    string_replace(&series->id, string_copy(incident.id));
    diagnose_device_error(&incident);
    publish(errors->parts->publisher, &incident);
}

static void end_series(struct device_errors *errors, size_t index)
{
    struct series *series = &errors->series.items[index];
    report(errors, series);
    device_fault_clear(&series->latest);
    free(series->id);
    VEC_REMOVE(&errors->series, index);
}

/* NULL if the fault has just been reported in other words. */
static struct series *series_of(struct device_errors *errors, const struct device_fault *fault,
                                uint64_t now)
{
    VEC_FOREACH(series, &errors->series) {
        const struct device_fault *known = &series->latest;
        if (known->source == fault->source && known->code == fault->code &&
            string_same(known->pci, fault->pci) && string_same(known->name, fault->name) &&
            fault_meaning_of(known) == fault_meaning_of(fault))
            return series;
        if (now < series->seen_at + FIRST_WINDOW && device_faults_are_twins(known, fault))
            return NULL;
    }
    if (errors->series.count == MAX_SERIES)
        end_series(errors, 0);
    return VEC_PUSH(&errors->series, (struct series){0});
}

static void on_line(void *context, const char *line)
{
    struct device_errors *errors = context;
    const uint64_t now = clock_monotonic();
    AUTO(device_fault_clear) struct device_fault fault = {0};
    const bool is_fault =
        fault_line_parse(line, &fault) || fault_line_parse_firmware(&errors->section, line, &fault);
    errors->file.has_changed |= is_fault;
    struct series *series = is_fault ? series_of(errors, &fault, now) : NULL;
    if (!series)
        return;
    const struct gpu *gpu =
        is_of_nvidia(&fault) ? gpu_inventory_find(errors->parts->gpu_inventory, fault.pci) : NULL;
    fault.uuid = gpu ? string_copy(gpu->uuid) : NULL;
    SWAP(series->latest, fault);
    series->seen_at = now;
    series->merged++;
    if (series->window.length)
        return;
    series->window = window_open(FIRST_WINDOW, now);
    report(errors, series);
}

static int on_readable(sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                       void *context)
{
    struct device_errors *errors = context;
    const int result = kernel_log_read(&errors->log, on_line, errors);
    if (result < 0) {
        log_failure(result, "cannot read the kernel log, so GPU errors are no longer seen: %m");
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
    }
    state_file_save(&errors->file, &errors->log);
    return 0;
}

/* A stream of corrected errors must not push out a lost link or file server. */
static int gravity_of(const struct series *series)
{
    const struct fault_meaning *meaning = fault_meaning_of(&series->latest);
    const enum device_fault_source source = series->latest.source;
    if (meaning->is_alarm)
        return meaning->usual_cause == USUAL_CAUSE_HARDWARE ? GRAVEST : GRAVEST - 1;
    if (meaning->ends_work)
        return GRAVEST - 1;
    return source == FAULT_LINK || source == FAULT_NFS || source == FAULT_LUSTRE;
}

/* The gravest fault at the time of the incident, and of those the latest. */
static const struct series *find_fault(const struct device_errors *errors,
                                       const struct incident *incident, uint64_t now)
{
    const struct series *best = NULL;
    VEC_FOREACH(series, &errors->series) {
        const int gravity = gravity_of(series);
        const uint64_t reach =
            gravity == GRAVEST && is_of_nvidia(&series->latest) ? HARDWARE_REACH : SAME_TIME;
        if (now > series->seen_at + reach + incident->duration_ms * MILLISECOND ||
            !touches(errors, &series->latest, incident))
            continue;
        if (!best || gravity > gravity_of(best) ||
            (gravity == gravity_of(best) && series->seen_at > best->seen_at))
            best = series;
    }
    return best;
}

static void remove_casualty(struct device_errors *errors, size_t index)
{
    incident_clear(&errors->casualties.items[index].outline);
    VEC_REMOVE(&errors->casualties, index);
}

static void add_casualty(struct device_errors *errors, const struct incident *incident,
                         uint64_t now)
{
    struct incident outline = {.id = string_copy(incident->id), .kind = incident->kind};
    VEC_FOREACH(process, &incident->processes) {
        struct process *kept = VEC_PUSH(&outline.processes, (struct process){.pid = process->pid});
        VEC_FOREACH(gpu, &process->identity.gpus)
            VEC_PUSH(&kept->identity.gpus, (struct gpu){gpu->minor});
    }
    if (errors->casualties.count == MAX_CASUALTIES)
        remove_casualty(errors, 0);
    VEC_PUSH(&errors->casualties, (struct casualty){outline, now});
}

static void on_incident(void *context, struct incident *incident)
{
    struct device_errors *errors = context;
    const uint64_t now = clock_monotonic();
    if (incident->kind != INCIDENT_HANG && incident->kind != INCIDENT_CRASH &&
        incident->kind != INCIDENT_EXCEPTION && incident->kind != INCIDENT_EXIT)
        return;
    const struct series *series = find_fault(errors, incident, now);
    if (series)
        diagnose_join_fault(incident, &series->latest, series->id,
                            (now - series->seen_at) / MILLISECOND);
    add_casualty(errors, incident, now);
}

void device_errors_tick(struct device_errors *errors, uint64_t now)
{
    for (size_t i = errors->casualties.count; i-- > 0;)
        if (!is_current(errors, &errors->casualties.items[i], now))
            remove_casualty(errors, i);
    for (size_t i = errors->series.count; i-- > 0;) {
        struct series *series = &errors->series.items[i];
        if (now > series->seen_at + TIME_KEPT) {
            end_series(errors, i);
        } else if (now >= series->window.end) {
            series->window = series->merged ? window_double(series->window, LONGEST_WINDOW, now)
                                            : (struct window){0};
            report(errors, series);
        }
    }
    if (errors->log.lost_lines)
        log_warning("the kernel log overran: at least %llu lines were lost, perhaps of GPU errors",
                    (unsigned long long)TAKE(errors->log.lost_lines));
}

bool device_errors_are_recent(const struct device_errors *errors)
{
    VEC_FOREACH(series, &errors->series)
        if (is_of_nvidia(&series->latest))
            return true;
    return false;
}

static void stop_reading(struct device_errors *errors)
{
    errors->reader = sd_event_source_disable_unref(errors->reader);
    closep(&errors->log.fd);
    errors->file.has_changed = true;
    state_file_save(&errors->file, &errors->log);
}

void device_errors_follow_config(struct device_errors *errors)
{
    const struct parts *parts = errors->parts;
    if (!parts->config->watch_kernel_log ||
        parts->probes->setup.scope.pid_namespace != INITIAL_PID_NAMESPACE) {
        errors->log.next_sequence = 0;
        stop_reading(errors);
        return;
    }
    if (errors->log.fd >= 0)
        return;
    int result = kernel_log_open(&errors->log);
    if (result >= 0)
        result = sd_event_add_io(parts->loop, &errors->reader, errors->log.fd, EPOLLIN, on_readable,
                                 errors);
    if (result >= 0)
        publisher_set_editor(parts->publisher, EDITOR_OF_FAULTS, on_incident, errors);
    else if (result != -ENODEV)
        log_failure(result, "cannot read the kernel log, so GPU errors are not seen: %m");
}

struct device_errors *device_errors_new(const struct parts *parts)
{
    struct device_errors *errors = NEW(struct device_errors);
    *errors = (struct device_errors){
        parts, .log.fd = -1, .file = {&kernel_log_schema, "the kernel's faults may be missed"}};
    return errors;
}

void device_errors_start(struct device_errors *errors, const char *path)
{
    struct kernel_log stored = {0};
    if (path)
        state_file_load(&errors->file, path, &stored);
    device_errors_follow_config(errors);
    if (!path || errors->log.fd < 0)
        return;
    errors->is_catching_up = errors->file.has_changed = true;
    kernel_log_catch_up(&errors->log, stored.next_sequence, on_line, errors);
    errors->is_catching_up = false;
    state_file_save(&errors->file, &errors->log);
}

void device_errors_free(struct device_errors *errors)
{
    publisher_set_editor(errors->parts->publisher, EDITOR_OF_FAULTS, NULL, NULL);
    while (errors->series.count)
        end_series(errors, 0);
    while (errors->casualties.count)
        remove_casualty(errors, 0);
    VEC_FREE(&errors->series);
    VEC_FREE(&errors->casualties);
    stop_reading(errors);
    free(errors->file.path);
    free(errors);
}
