/* What workers write, one process a line, on its way to a journal entry. A job may have taken a
 * worker over, and this part runs as root. */
#include "config/rules_file.h"
#include "diagnose/diagnose.h"
#include "diagnose/hang/hang.h"
#include "fuzz.h"
#include "journal/fields.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_json_lines(&process_schema, data, size, max_size, seed);
}

/* The daemon sets the pids, so no two are the same. */
static struct incident read_processes(char *lines)
{
    struct incident incident = {.id = string_copy("3fa9c1d2")};
    for (const char *line; (line = strtok_r(NULL, "\n", &lines));) {
        struct process process = {0};
        if (schema_from_text(&process_schema, line, strlen(line), &process) < 0)
            continue;
        process.pid = incident.processes.count + 1;
        VEC_PUSH(&incident.processes, process);
    }
    return incident;
}

/* The daemon measures progress, and here the input does. */
static bool judge_hang(struct incident *incident, const struct stack_patterns *rules)
{
    AUTO(observation_clear) struct observation seen = {2, 2, .root_pid = 1, .is_job = true};
    VEC_FOREACH(process, &incident->processes) {
        VEC_PUSH(&seen.scanned, (struct scanned_process){process->pid, process->parent_pid, true,
                                                         identity_is_rank(&process->identity)});
        VEC_FOREACH(thread, &process->threads) {
            struct evidence *evidence = &thread->evidence;
            evidence->progress_age_ms = evidence->busy_age_ms = evidence->traffic_age_ms =
                evidence->call_ms = evidence->function_ms = thread->motion_ms;
        }
        if (process->lost_child.pid)
            VEC_PUSH(&seen.losses,
                     (struct loss){process->lost_child.pid, process->pid,
                                   .signal = string_copy(process->lost_child.signal)});
        VEC_PUSH(&seen.processes, TAKE(*process));
    }
    AUTO(hang_verdict_clear) struct hang_verdict verdict = {0};
    diagnose_hang(&seen, rules, &verdict);
    if (!verdict.incident.cause)
        return false;
    SWAP(*incident, verdict.incident);
    SWAP(incident->id, verdict.incident.id);
    diagnose_finish_hang(incident, &seen, rules);
    return true;
}

static void check_entry(const struct incident *incident)
{
    REQUIRE(incident->cause && incident->why && incident->fingerprint);
    AUTO(string_list_clear) string_list fields = {0};
    fields_of_incident(&fields, incident);
    VEC_FOREACH(field, &fields)
        REQUIRE(string_starts_with(*field, "MESSAGE=") ? is_plain_text(*field)
                                                       : is_plain_line(*field));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct stack_patterns rules;
    if (!rules.list.count)
        rules_add_builtin(&rules);
    AUTO_FREE char *lines = input_string(data, size);
    AUTO(incident_clear) struct incident incident = read_processes(lines);
    if (!incident.processes.count)
        return 0;

    const struct process *first = incident.processes.items;
    if (first->oom.is_victim || string_equals(first->signal.name, "SIGKILL"))
        diagnose_kill(&incident);
    else if (first->signal.number || first->signal.is_fault)
        diagnose_crash(&incident);
    else if (!judge_hang(&incident, &rules))
        return 0;
    check_entry(&incident);
    return 0;
}
