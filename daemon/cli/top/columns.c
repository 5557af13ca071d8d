#include "cli/top/columns.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/duration.h"
#include "base/size.h"
#include "cli/top/names.h"

/* About one scan. */
#define JUST_NOW (5 * SECOND)
#define SMALLEST_WAIT_PERMILLE 50

#define DEFINE_CELL(name)                                                                          \
    static struct cell name(const struct node_row *row, UNUSED const struct activities *activities)

static struct cell number(uint32_t value)
{
    return (struct cell){string_format("%" PRIu32, value), value,
                         value ? PAINT_PLAIN : PAINT_FAINT};
}

DEFINE_CELL(pid_cell)
{
    return (struct cell){number(row->pid).text, UINT32_MAX - row->pid};
}

DEFINE_CELL(user_cell)
{
    return (struct cell){names_user(row->uid)};
}

DEFINE_CELL(state_cell)
{
    static const struct {
        const char *name; /* if it is not the usual one */
        enum paint paint;
    } looks[] = {
        [ROW_IDLE] = {NULL, PAINT_FAINT},
        [ROW_WORKING] = {NULL, PAINT_PYTHON},
        [ROW_SLOW] = {NULL, PAINT_NOTE},
        [ROW_PAUSED] = {NULL, PAINT_PLAIN},
        [ROW_SPINNING] = {NULL, PAINT_NOTE},
        [ROW_WAITING] = {NULL, PAINT_NOTE},
        [ROW_DISK] = {NULL, PAINT_NOTE},
        [ROW_HUNG] = {"HUNG", PAINT_ALARM},
        [ROW_DEADLOCK] = {"DEADLOCK", PAINT_ALARM},
    };
    /* Trouble comes first, then jobs, and then the rest. */
    const uint64_t group = row->state > ROW_WORKING ? 2 : row->is_job;
    return (struct cell){
        string_copy(string_or(looks[row->state].name, row_state_names[row->state])),
        group * ARRAY_SIZE(looks) + row->state, looks[row->state].paint};
}

DEFINE_CELL(threads_cell)
{
    return number(row->threads);
}

DEFINE_CELL(running_cell)
{
    return number(row->running);
}

DEFINE_CELL(blocked_cell)
{
    return number(row->blocked);
}

DEFINE_CELL(cpu_cell)
{
    return number((row->cpu_permille + 5) / 10);
}

DEFINE_CELL(memory_cell)
{
    return (struct cell){row->resident_bytes ? string_copy(size_label(row->resident_bytes).text)
                                             : NULL,
                         row->resident_bytes};
}

DEFINE_CELL(starved_cell)
{
    const uint32_t permille = MAX(row->input_permille, row->ranks_permille);
    if (permille < SMALLEST_WAIT_PERMILLE)
        return (struct cell){0};
    return (struct cell){string_format("%s %u%%",
                                       permille == row->input_permille ? "input" : "ranks",
                                       (permille + 5) / 10),
                         permille};
}

DEFINE_CELL(activity_cell)
{
    return (struct cell){activities_draw(activities, row->pid), row->cpu_permille,
                         row->cpu_permille ? PAINT_PYTHON : PAINT_FAINT};
}

DEFINE_CELL(wait_cell)
{
    const uint64_t wait = row->longest_wait_ms * MILLISECOND;
    return (struct cell){wait ? string_copy(duration_format(wait).text) : NULL, wait};
}

DEFINE_CELL(progress_cell)
{
    const uint64_t age = row->progress_age_ms * MILLISECOND;
    if (!row->identity.job_id && !row->reason)
        return (struct cell){0};
    if (age < JUST_NOW && row->state <= ROW_SLOW)
        return (struct cell){string_copy("now"), 0, PAINT_FAINT};
    return (struct cell){string_format("%s ago", duration_format(age).text), age};
}

DEFINE_CELL(job_cell)
{
    const struct identity *identity = &row->identity;
    return (struct cell){string_copy(identity_job_label_or_id(identity) ?: identity->pod ?: identity->container)};
}

DEFINE_CELL(rank_cell)
{
    if (!identity_is_rank(&row->identity))
        return (struct cell){0};
    return (struct cell){string_copy(row->identity.rank),
                         UINT32_MAX - strtoul(row->identity.rank, NULL, 10)};
}

DEFINE_CELL(gpu_cell)
{
    const size_t count = row->identity.gpus.count;
    AUTO_FREE uint32_t *minors = alloc_zeroed(count, sizeof(*minors));
    struct text ranges = {0};
    for (size_t i = 0; i < count; i++)
        minors[i] = row->identity.gpus.items[i].minor;
    text_add_ranges(&ranges, minors, count, count);
    return (struct cell){text_take(&ranges), count};
}

DEFINE_CELL(command_cell)
{
    char *command = names_command(row);
    if (row->own_line)
        string_replace(&command, string_format("%s in %s", row->own_line, command));
    return (struct cell){command, .paint = row->is_job ? PAINT_STRONG : PAINT_PLAIN};
}

DEFINE_CELL(reason_cell)
{
    return (struct cell){string_copy(row->reason), row->reason != NULL};
}

const struct column columns[COLUMN_COUNT] = {
    [COLUMN_PID] = {"PID", pid_cell, .is_number = true},
    [COLUMN_USER] = {"USER", user_cell, .max_width = 10, .min_screen_width = 50},
    [COLUMN_STATE] = {"STATE", state_cell},
    [COLUMN_PROGRESS] = {"PROGRESS", progress_cell, .is_number = true},
    [COLUMN_JOB] = {"JOB", job_cell, .max_width = 12, .min_screen_width = 76},
    [COLUMN_RANK] = {"RANK", rank_cell, .is_number = true, .max_width = 9, .min_screen_width = 60},
    [COLUMN_GPU] = {"GPU", gpu_cell, .max_width = 8, .min_screen_width = 100},
    [COLUMN_THREADS] = {"THR", threads_cell, .is_number = true, .min_screen_width = 100},
    [COLUMN_RUNNING] = {"RUN", running_cell, .is_number = true, .min_screen_width = 140},
    [COLUMN_BLOCKED] = {"BLK", blocked_cell, .is_number = true, .min_screen_width = 140},
    [COLUMN_CPU] = {"CPU%", cpu_cell, .is_number = true, .min_screen_width = 76},
    [COLUMN_MEMORY] = {"MEM", memory_cell, .is_number = true, .min_screen_width = 90},
    [COLUMN_STARVED] = {"WAITS-FOR", starved_cell, .min_screen_width = 76},
    [COLUMN_ACTIVITY] = {"ACTIVITY", activity_cell, .min_screen_width = 110},
    [COLUMN_WAIT] = {"WAIT", wait_cell, .is_number = true, .min_screen_width = 140},
    [COLUMN_COMMAND] = {"COMMAND", command_cell},
    [COLUMN_REASON] = {"REASON", reason_cell, .min_screen_width = 180},
};
