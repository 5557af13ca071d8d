#include "worker/stderr/last_output.h"

#include <inttypes.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/records.h"
#include "worker/stderr/group_timeout.h"
#include "worker/stderr/tracebacks.h"

#define MAX_QUOTED_BYTES 400
/* An interpreter with large libraries can take this long from its last words to its exit. */
#define TIME_TO_EXIT (30 * SECOND)
/* Lines this close to each other are about the same thing. */
#define SAME_MOMENT (2 * SECOND)
#define STATUS_OF_EXCEPTION 1
#define STATUS_OF_FAILED_FLUSH 120

/* What programs print on their way out, whatever the reason. */
static const char routine_lines[] =
    "*Warning: *|*WARNING*|\\[W*|*\\]:\\[W*|W[0-9][0-9][0-9][0-9] *|wandb: *|*%[!a-zA-Z ]*\\[*\\]|"
    "*MPI_Abort*|*MPI_ABORT*|Exception ignored *";
static const char error_lines[] = "*error*|*fatal*|*fail*|*cannot *|*can't *|*invalid*|*abort*";

/* Python's faulthandler and PyTorch's errors repeat the stacks, at a length that would push out the
 * job's own words. */
static const char stack_dump_lines[] =
    "*(most recent call first):|  File \"*\", line *[0-9?] in *|  Binary file \"*|"
    "  <no Python frame>|  Garbage-collecting|  ...|Extension modules: *|frame #[0-9]*: *";

static uint64_t age_of(const struct stderr_line *line, uint64_t now_ns)
{
    return (now_ns - MIN(now_ns, line->time_ns)) / 1000;
}

/* A warning's second line is its indented source. */
static bool is_telling(const stderr_lines *lines, const struct stderr_line *line)
{
    return line->role == LINE_OF_OUTPUT && string_matches(line->text, "*[[:alpha:]]*") &&
           (!string_matches(line->text, routine_lines) ||
            string_matches(line->text, "*ERROR*WARNING*|*rror: *WARNING*")) &&
           !(*line->text == ' ' && line > lines->items &&
             string_matches(line[-1].text, routine_lines));
}

static const struct stderr_line *last_telling_line(const stderr_lines *lines)
{
    for (size_t i = lines->count; i-- > 0;)
        if (is_telling(lines, &lines->items[i]))
            return &lines->items[i];
    return NULL;
}

/* An error is often followed by a hint or a farewell. */
static char *find_reason(const stderr_lines *lines, uint64_t now_ns)
{
    const struct stderr_line *last = last_telling_line(lines), *reason = last;
    if (!last || age_of(last, now_ns) > TIME_TO_EXIT)
        return NULL;
    for (size_t i = last - lines->items + 1;
         i-- > 0 && age_of(&lines->items[i], last->time_ns) <= SAME_MOMENT;) {
        AUTO_FREE char *lower = string_lower(lines->items[i].text);
        if (is_telling(lines, &lines->items[i]) && string_matches(lower, error_lines)) {
            reason = &lines->items[i];
            break;
        }
    }
    return string_shorten(reason->text + strspn(reason->text, " \t"), MAX_QUOTED_BYTES);
}

/* A script that an exception has ended leaves no frame of its own, and Python's main() returns.
 * sys.exit() calls exit() from inside the interpreter. */
static bool has_script_failed(const struct snapshot *snapshot, const struct process *process)
{
    const struct stack *stack = process_main_stack(process);
    if (!snapshot->is_exit)
        return snapshot->signal.number == SIGINT ||
               stack_find_function(stack, "_shutdown|Py_FinalizeEx|Py_Finalize|exit", MAX_FRAMES);
    if (snapshot->exit_code != STATUS_OF_EXCEPTION && snapshot->exit_code != STATUS_OF_FAILED_FLUSH)
        return false;
    bool is_in_hook = false;
    VEC_FOREACH(frame, &stack->frames)
        is_in_hook |= frame->language == LANGUAGE_PYTHON;
    if (is_in_hook)
        return !stack_find_function(stack, SCRIPT_FUNCTIONS, MAX_FRAMES);
    const struct frame *exit = stack_find_function(stack, "exit", MAX_FRAMES);
    return !exit || exit + 1 == VEC_END(&stack->frames) || frame_is_in_module(exit + 1, LIBC_FILES);
}

/* There, sys.exit() also returns through main(), but an uncaught traceback starts in runpy. */
static bool runs_module(const char *command)
{
    const char *first = command ? strchr(command, ' ') : NULL;
    return string_matches(first, " -m*| -[a-z]m *| -[!c]* -m *") &&
           !string_matches(first, "*.py* -m *");
}

/* A job can print an error, get over it, and later exit for another reason. The words that follow a
 * fatal error, as Hydra's and uvicorn's do, come at once. */
static bool was_got_over(const struct traceback *traceback, const stderr_lines *lines)
{
    const struct stderr_line *last = last_telling_line(lines);
    const struct stderr_line *start = &lines->items[traceback->first_line];
    const struct stderr_line *end = &lines->items[traceback->last_line];
    const bool is_aside = traceback->origin == ORIGIN_THREAD ||
                          (start > lines->items && !start[-1].ends_write &&
                           string_matches(start[-1].text, "*WARN*|*INFO*|*DEBUG*"));
    return last && last > end && (is_aside || age_of(end, last->time_ns) > SAME_MOMENT);
}

/* multiprocessing catches the exception of a child's target, only to print it and exit. From the
 * later releases of 3.13 on, sys.exit() returns through main() in any script. */
static bool is_uncaught(const struct traceback *traceback, const stderr_lines *lines,
                        const struct snapshot *snapshot, const struct process *process)
{
    const struct stack *stack = &traceback->exceptions.items->traceback;
    const char *outermost = stack->frames.count ? VEC_END(&stack->frames)[-1].function : NULL;
    if (traceback->origin != ORIGIN_ANY)
        return false;
    if (string_equals(outermost, "_bootstrap"))
        return snapshot->exit_code == STATUS_OF_EXCEPTION || has_script_failed(snapshot, process);
    if (snapshot->is_exit && string_matches(snapshot->exe, "*python3.1[3-9]*") &&
        was_got_over(traceback, lines))
        return false;
    const char *start = runs_module(snapshot->command) ? "_run_module_as_main" : SCRIPT_FUNCTIONS;
    return (traceback->lacks_start || string_matches(outermost, start)) &&
           has_script_failed(snapshot, process);
}

static struct traceback *find_fresh(const traceback_list *tracebacks, const stderr_lines *lines,
                                    uint64_t now_ns)
{
    for (size_t i = tracebacks->count; i-- > 0;) {
        struct traceback *traceback = &tracebacks->items[i];
        const bool is_fresh = age_of(&lines->items[traceback->last_line], now_ns) <= TIME_TO_EXIT;
        if (traceback->origin != ORIGIN_IGNORED)
            return is_fresh && !was_got_over(traceback, lines) ? traceback : NULL;
    }
    return NULL;
}

/* Returns the traceback that it has given the process, or NULL. */
static const struct traceback *explain_death(const traceback_list *tracebacks,
                                             const stderr_lines *lines,
                                             const struct snapshot *snapshot,
                                             struct process *process)
{
    struct traceback *cause = NULL;
    VEC_FOREACH(traceback, tracebacks)
        cause = is_uncaught(traceback, lines, snapshot, process) ? traceback : cause;
    if (cause)
        process->uncaught_exception = string_copy(cause->exceptions.items->type);
    else if (snapshot->is_exit ||
             stack_find_function(process_main_stack(process), MPI_ABORT, MAX_FRAMES))
        cause = find_fresh(tracebacks, lines, snapshot->signal_time_ns);
    if (!cause)
        return NULL;
    process->exceptions = TAKE(cause->exceptions);
    if (cause->lacks_start)
        string_list_add(
            &process->remarks,
            string_copy("the traceback's outer frames had left the part of stderr that is kept"));
    if (cause->frames_left_out)
        string_list_add(&process->remarks,
                        string_format("%" PRIu64
                                      " frames in the middle of a traceback are left out",
                                      cause->frames_left_out));
    return cause;
}

static void add_live_exceptions(traceback_list *tracebacks, const stderr_lines *lines,
                                struct process *process)
{
    for (size_t i = tracebacks->count; i-- > 0;) {
        struct traceback *traceback = &tracebacks->items[i];
        const struct stderr_line *end = &lines->items[traceback->last_line];
        struct thread_exception *latest = traceback->origin == ORIGIN_THREAD
                                              ? &process->thread_exception
                                              : &process->logged_exception;
        if (latest->type || traceback->origin == ORIGIN_IGNORED || !end->tid)
            continue;
        latest->tid = end->tid;
        latest->age_ms = age_of(end, clock_monotonic() * 1000) / MILLISECOND;
        SWAP(latest->type, traceback->exceptions.items->type);
        SWAP(latest->traceback, traceback->exceptions.items->traceback);
    }
}

/* Of a traceback only the message is quoted, and not that of `shown`, which the report has whole.
 */
static void quote(const stderr_lines *lines, const struct traceback *shown, string_list *quoted)
{
    for (size_t i = lines->count; i-- > 0 && quoted->count < STDERR_LINES_QUOTED;) {
        const struct stderr_line *line = &lines->items[i];
        const bool is_shown = shown && shown->first_line <= i && i <= shown->last_line;
        if ((line->role == LINE_OF_OUTPUT || (line->role == LINE_OF_MESSAGE && !is_shown)) &&
            line->text[strspn(line->text, " \t")] && !string_matches(line->text, stack_dump_lines))
            VEC_INSERT(quoted, 0, string_shorten(line->text, MAX_QUOTED_BYTES));
    }
}

/* The watchdog's last line has the group's name, which its first ones lack. */
static void find_timeout(const stderr_lines *lines, const struct snapshot *snapshot,
                         struct process *process)
{
    VEC_FOREACH(exception, &process->exceptions)
        group_timeout_read(exception->message, process);
    for (size_t i = lines->count; snapshot->signal.number == SIGABRT && i-- > 0;)
        if (age_of(&lines->items[i], snapshot->signal_time_ns) <= TIME_TO_EXIT)
            group_timeout_read(lines->items[i].text, process);
}

void last_output_read(struct cursor records, struct snapshot *snapshot, struct process *process)
{
    struct record record;
    if (!record_find(records, RECORD_STDERR, &record))
        return;
    struct stderr_record tail = RECORD_AS(stderr_record, &record);
    AUTO(stderr_lines_clear) stderr_lines lines = {0};
    AUTO(traceback_list_clear) traceback_list tracebacks = {0};
    stderr_lines_read(&tail, &snapshot->memory, &lines);
    tracebacks_find(&lines, &tracebacks);

    const struct traceback *cause =
        snapshot->is_dead ? explain_death(&tracebacks, &lines, snapshot, process) : NULL;
    if (snapshot->is_dead)
        find_timeout(&lines, snapshot, process);
    else if (tail.reads_exceptions)
        add_live_exceptions(&tracebacks, &lines, process);
    if (snapshot->is_exit && tail.has_traceback && !tracebacks.count)
        string_list_add(&process->remarks, string_copy("it had printed a traceback, which has left "
                                                       "the part of stderr that is kept"));
    /* Nothing marks where an exception's notes end. */
    if (!tail.quotes_lines || (!tail.quotes_messages && (tracebacks.count || tail.has_traceback)))
        return;
    quote(&lines, snapshot->is_exit ? cause : NULL, &process->stderr_tail);
    if (snapshot->is_dead)
        process->exit.reason = find_reason(&lines, snapshot->signal_time_ns);
}
