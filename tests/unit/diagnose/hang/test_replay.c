/* Holds what the daemon saw of each case against its case.ini, as it was and with changes that must
 * not matter. */
#include <fcntl.h>
#include <glob.h>

#include "config/ini_file.h"
#include "config/rules_file.h"
#include "diagnose/hang/hang.h"
#include "sys/io.h"
#include "unit.h"

#define NEW_ID 4000000
#define LONG_MS (3600 * 1000ULL)

enum change_kind {
    KEEPS_ALL,
    RENAMES_CULPRIT,
    ADDS_THREAD, /* one that might help puts an alarm off, and leaves nothing certain */
};

struct expected {
    char *cause, *confidence, *blames;
    string_list functions, notes;
};

static void expected_clear(struct expected *expected)
{
    free(expected->cause);
    free(expected->confidence);
    free(expected->blames);
    string_list_clear(&expected->functions);
    string_list_clear(&expected->notes);
}

static char *on_setting(void *context, const struct ini_setting *setting)
{
    struct expected *expected = context;
    char **single = string_equals(setting->key, "cause")        ? &expected->cause
                    : string_equals(setting->key, "confidence") ? &expected->confidence
                    : string_equals(setting->key, "blames")     ? &expected->blames
                                                                : NULL;
    if (single)
        string_replace(single, string_copy(setting->value));
    if (string_matches(setting->key, "python|native|notes"))
        ini_split(setting->value,
                  string_equals(setting->key, "notes") ? &expected->notes : &expected->functions);
    return NULL;
}

static struct expected read_case(const char *recording)
{
    const char *name = path_base_name(recording);
    AUTO_FREE char *path =
        string_format("tests/cases/%.*s/case.ini", (int)strcspn(name, "."), name);
    AUTO_TEXT struct text text = {0};
    struct expected expected = {0};
    assert_null(ini_read_file(path, &text));
    assert_null(ini_visit(text.data, on_setting, &expected));
    return expected;
}

static struct observation read_recording(const char *path)
{
    AUTO_TEXT struct text json = {0};
    struct observation seen = {0};
    assert_int_equal(io_read_file(AT_FDCWD, path, 16 * MIB, &json), 0);
    assert_int_equal(schema_from_text(&observation_schema, json.data, json.length, &seen), 0);
    return seen;
}

static struct hang_verdict judge(struct observation *seen)
{
    AUTO(rules_clear) struct stack_patterns patterns = {0};
    struct hang_verdict verdict = {0};
    rules_add_builtin(&patterns);
    seen->wants_explanation = true;
    diagnose_hang(seen, &patterns, &verdict);
    return verdict;
}

static const struct process *process_of(const struct observation *seen, struct thread_id id)
{
    VEC_FOREACH(process, &seen->processes)
        if (process->pid == id.pid)
            return process;
    return NULL;
}

static bool is_blamed(const struct observation *seen, const struct incident *incident,
                      const string_list *functions)
{
    VEC_FOREACH(culprit, &incident->culprits) {
        const struct process *process = process_of(seen, *culprit);
        const struct thread *thread = process_find_thread(process, culprit->tid);
        VEC_FOREACH(frame, &process_stack_of(process, thread)->frames)
            VEC_FOREACH(function, functions)
                if (frame->function && strstr(frame->function, *function))
                    return true;
    }
    return !functions->count || seen->is_glance;
}

/* Whether some chain with this cause has this result, now or in time. */
static bool foretells(const struct hang_verdict *verdict, const char *cause, const char *result)
{
    AUTO_FREE char *cause_line = string_format("Cause:   %s: *", cause);
    const string_list *lines = &verdict->explanation;
    for (size_t i = 2; i < lines->count; i++)
        if (string_matches(lines->items[i - 2], cause_line) && strstr(lines->items[i], result))
            return true;
    return false;
}

/* NULL if nothing is. */
static const char *what_is_wrong(const struct observation *seen, const struct hang_verdict *verdict,
                                 const struct expected *expected, enum change_kind change)
{
    const struct incident *incident = &verdict->incident;
    if (!expected->cause)
        return !incident->cause ||
                       (!incident->confidence && string_list_has(&expected->notes, incident->cause))
                   ? NULL
                   : "a healthy job is reported";
    const bool is_note = string_equals(expected->confidence, "unproved");
    /* A note may come before the alarm. */
    if (change == ADDS_THREAD && (!incident->cause || (!is_note && !incident->confidence)))
        return foretells(verdict, expected->cause, is_note ? "a note" : "an alarm")
                   ? NULL
                   : "the report would never come";
    if (!string_equals(incident->cause, expected->cause))
        return "the cause is another";
    if (is_note != !incident->confidence ||
        (change != ADDS_THREAD && string_equals(expected->confidence, "certain") &&
         incident->confidence != CONFIDENCE_CERTAIN))
        return "the confidence is another";
    if (change == RENAMES_CULPRIT)
        return NULL;
    if (expected->blames &&
        !string_equals(process_of(seen, *incident->culprits.items)->identity.rank,
                       expected->blames))
        return "another rank is blamed";
    return is_blamed(seen, incident, &expected->functions) ? NULL : "another thread is blamed";
}

static void replay_all(void (*apply)(struct observation *seen), enum change_kind change)
{
    AUTO(globfree) glob_t paths;
    assert_int_equal(glob("tests/recordings/*.json", 0, NULL, &paths), 0);
    size_t failures = 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        AUTO(observation_clear) struct observation seen = read_recording(paths.gl_pathv[i]);
        AUTO(expected_clear) struct expected expected = read_case(paths.gl_pathv[i]);
        if (apply && ((seen.is_job && !seen.is_glance) || change != ADDS_THREAD))
            apply(&seen);
        AUTO(hang_verdict_clear) struct hang_verdict verdict = judge(&seen);
        const char *wrong = what_is_wrong(&seen, &verdict, &expected, change);
        if (!wrong)
            continue;
        failures++;
        print_error("%s: %s\n", paths.gl_pathv[i], wrong);
        VEC_FOREACH(line, &verdict.explanation)
            print_error("    %s\n", *line);
    }
    assert_int_equal(failures, 0);
}

static void add_thread_to_each(struct observation *seen, struct thread model, struct frame frame)
{
    VEC_FOREACH(process, &seen->processes) {
        if (!process->python_version)
            continue;
        struct stack *stack = VEC_PUSH(&process->stacks, (struct stack){0});
        schema_copy(&frame_schema, &frame, VEC_PUSH(&stack->frames, (struct frame){0}));
        model.tid = NEW_ID + process->pid;
        model.stack = process->stacks.count - 1;
        model.motion_ms = LONG_MS;
        model.evidence.traffic_age_ms = NEVER_MS;
        VEC_PUSH(&process->threads, model);
    }
}

static void add_heartbeat(struct observation *seen)
{
    char function[] = "beat", file[] = "/jobs/heartbeat.py";
    add_thread_to_each(seen,
                       (struct thread){.state = THREAD_SLEEPING,
                                       .motion = MOTION_REPEATING,
                                       .wait = {WAIT_SYSCALL, .timed = true, .sleep_ms = 1000},
                                       .evidence.busy_age_ms = NEVER_MS},
                       (struct frame){LANGUAGE_PYTHON, function, .file = file});
}

static void add_spinning_helper(struct observation *seen)
{
    char function[] = "poll_network", module[] = "/opt/libhelper.so";
    add_thread_to_each(
        seen,
        (struct thread){
            .motion = MOTION_SPINNING,
            .evidence = {.progress_age_ms = LONG_MS, .function_ms = LONG_MS, .call_ms = LONG_MS}},
        (struct frame){LANGUAGE_NATIVE, function, module});
}

static void add_bystanders(struct observation *seen)
{
    const uint32_t shell = observation_find_scanned(seen, seen->root_pid)->parent_pid;
    VEC_PUSH(&seen->scanned, (struct scanned_process){NEW_ID, shell, .progress_age_ms = LONG_MS,
                                                      .busy_age_ms = LONG_MS});
    VEC_PUSH(&seen->scanned, (struct scanned_process){NEW_ID + 1, shell, .is_paused = true});
}

static void rename_own_functions(struct observation *seen)
{
    VEC_FOREACH(process, &seen->processes)
        VEC_FOREACH(stack, &process->stacks)
            VEC_FOREACH(frame, &stack->frames)
                if (frame->language == LANGUAGE_PYTHON && !python_file_is_standard(frame->file) &&
                    !python_file_is_package(frame->file))
                    string_replace(&frame->function, string_format("step_%u", frame->line));
}

static void renumber_ranks(struct observation *seen)
{
    VEC_FOREACH(process, &seen->processes) {
        struct identity *identity = &process->identity;
        if (identity->rank && identity->world_size)
            string_replace(&identity->rank,
                           string_format("%lu", (strtoul(identity->rank, NULL, 10) + 1) %
                                                    identity->world_size));
    }
}

TEST(each_recording_gets_the_verdict_of_its_case)
{
    replay_all(NULL, KEEPS_ALL);
}

TEST(a_heartbeat_hides_nothing)
{
    replay_all(add_heartbeat, ADDS_THREAD);
}

TEST(a_spinning_helper_hides_nothing)
{
    replay_all(add_spinning_helper, ADDS_THREAD);
}

TEST(an_idle_sibling_and_a_stopped_stranger_change_nothing)
{
    replay_all(add_bystanders, KEEPS_ALL);
}

TEST(the_names_of_a_jobs_own_functions_change_nothing)
{
    replay_all(rename_own_functions, RENAMES_CULPRIT);
}

TEST(the_numbers_of_the_ranks_change_nothing)
{
    replay_all(renumber_ranks, RENAMES_CULPRIT);
}

TEST(without_a_tripwire_a_gpu_call_is_only_a_note)
{
    AUTO(observation_clear)
    struct observation seen = read_recording("tests/recordings/hang-gpu-call.json");
    VEC_FOREACH(thread, &seen.processes.items->threads)
        thread->evidence.has_tripwire = false;
    AUTO(hang_verdict_clear) struct hang_verdict verdict = judge(&seen);
    assert_string_equal(verdict.incident.cause, "gpu-wait");
    assert_int_equal(verdict.incident.confidence, CONFIDENCE_UNPROVED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_recording_gets_the_verdict_of_its_case),
        cmocka_unit_test(a_heartbeat_hides_nothing),
        cmocka_unit_test(a_spinning_helper_hides_nothing),
        cmocka_unit_test(an_idle_sibling_and_a_stopped_stranger_change_nothing),
        cmocka_unit_test(the_names_of_a_jobs_own_functions_change_nothing),
        cmocka_unit_test(without_a_tripwire_a_gpu_call_is_only_a_note),
        cmocka_unit_test(the_numbers_of_the_ranks_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
