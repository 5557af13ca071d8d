#include "worker/sampler/paths.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "diagnose/frames.h"
#include "format/frame_name.h"
#include "model/secrets/secrets.h"

#define MAX_FUNCTIONS 4096
#define OUTER_FRAMES_KEPT 2
#define INNER_FRAMES_KEPT 10
#define MAX_FILE_BYTES 120

/* Matching the rules and making a label are most of a sample's cost, so each is done once. */
struct known_function {
    uint64_t key;
    uint64_t package; /* a digest; 0 for the job's own code */
    enum time_use use;
    bool is_fork;
    char *label; /* "step (train.py" */
};

void path_maker_clear(struct path_maker *maker)
{
    VEC_FOREACH(function, &maker->functions)
        free(function->label);
    VEC_FREE(&maker->functions);
}

static bool is_own(const struct path_maker *maker, const struct frame *frame)
{
    return frame->language == LANGUAGE_PYTHON
               ? python_file_is_own(frame->file)
               : string_equals(frame->module, maker->program ?: "") && !frame_is_system(frame);
}

/* A library's file has its folders, which is how a path shows what is not the job's own. */
static char *file_of(const struct path_maker *maker, const struct frame *frame)
{
    if (is_own(maker, frame))
        return string_copy(path_base_name(frame->line ? frame->file : frame->file ?: frame->module));
    if (frame->language == LANGUAGE_NATIVE)
        return string_copy(path_base_name(frame->module));
    return string_format("%s%s", frame_is_standard_python(frame) ? "stdlib/" : "",
                         python_file_in_library(frame->file) ?: frame->file);
}

static void remove_separators(char *label)
{
    for (char *at = label; (at = strchr(at, PATH_SEPARATOR));)
        *at = ',';
}

static struct known_function learn(const struct path_maker *maker, const struct frame *frame)
{
    struct pattern_match matches[ROLE_COUNT];
    stack_patterns_match(maker->rules, &(struct stack){{(struct frame *)frame, 1}}, matches);
    AUTO_FREE char *name = frame_short_name(frame),
                   *file = file_of(maker, frame) ?: string_copy("no file");
    secrets_mask_in_place(&file, false);
    string_replace(&file, string_shorten(file, MAX_FILE_BYTES));
    const struct known_function function = {
        .package = is_own(maker, frame) ? 0 : hash_bytes(HASH_START, file, strcspn(file, "/")),
        .use = matches[ROLE_LOADER].pattern       ? USE_INPUT
               : matches[ROLE_COLLECTIVE].pattern ? USE_RANKS
               : matches[ROLE_GPU].pattern || (matches[ROLE_DEVICE].pattern && maker->has_gpu)
                   ? USE_GPU
                   : USE_OWN,
        .is_fork = matches[ROLE_FORK].pattern,
        .label = string_format("%s (%s", string_or(name, "??"), file),
    };
    remove_separators(function.label);
    return function;
}

/* Its label is valid until the next path is made. */
static struct known_function function_of(struct path_maker *maker, const struct frame *frame)
{
    const uint64_t key =
        hash_string(hash_string(HASH_START, frame->function), frame->file ?: frame->module);
    const size_t at = VEC_COUNT_BEFORE(&maker->functions, each, each->key < key);
    if (at == maker->functions.count || maker->functions.items[at].key != key)
        VEC_INSERT(&maker->functions, at, learn(maker, frame))->key = key;
    return maker->functions.items[at];
}

struct step {
    struct known_function function;
    const struct frame *frame;
};

typedef VEC(struct step) step_list;

/* Outermost first, without the calls that a worker's parent had made before the fork. */
static step_list list_steps(struct path_maker *maker, const struct stack *stack)
{
    step_list steps = {0};
    if (maker->functions.count > MAX_FUNCTIONS)
        path_maker_clear(maker);
    for (size_t i = stack->frames.count; i-- > 0;) {
        const struct frame *frame = &stack->frames.items[i];
        if (frame->plumbing)
            continue;
        const struct known_function function = function_of(maker, frame);
        if (function.is_fork)
            steps.count = 0;
        else
            VEC_PUSH(&steps, (struct step){function, frame});
    }
    return steps;
}

static void add_step(struct text *path, const struct step *step)
{
    text_separate(path, (char[]){PATH_SEPARATOR, '\0'});
    text_add(path, step->function.label);
    if (step->frame->line && (step->frame->language == LANGUAGE_PYTHON || !step->function.package))
        text_format(path, ":%u", step->frame->line);
    text_add(path, ")");
}

/* Keeps the job's own frames, the first in each library, and the one that tells the use. Without
 * that one, it also keeps the innermost Python frame. */
static void keep_telling(step_list *steps, enum language language)
{
    const struct step *innermost = NULL;
    bool has_use = false;
    size_t kept = 0;
    VEC_FOREACH(step, steps) {
        if (step->frame->language != language ||
            (language == LANGUAGE_NATIVE && !kept && frame_is_system(step->frame)))
            continue;
        const struct known_function *function = &step->function,
                                    *last = kept ? &steps->items[kept - 1].function : NULL;
        const bool is_telling =
            !function->package
                ? !last || last->key != function->key
                : !has_use && (function->use || !last || last->package != function->package);
        has_use = function->package && (has_use || function->use);
        innermost = is_telling || has_use || !function->package ? NULL : step;
        if (is_telling)
            steps->items[kept++] = *step;
    }
    if (innermost && language == LANGUAGE_PYTHON)
        steps->items[kept++] = *innermost;
    steps->count = kept;
}

struct time_spent path_of_place(struct path_maker *maker, const struct stack *stack)
{
    step_list steps = list_steps(maker, stack);
    enum time_use use = USE_OWN;
    VEC_FOREACH(step, &steps)
        use = use ?: step->function.use;
    keep_telling(&steps, stack_outermost_python(stack) ? LANGUAGE_PYTHON : LANGUAGE_NATIVE);
    struct text path = {0};
    for (size_t i = 0; i < steps.count; i++)
        if (i < OUTER_FRAMES_KEPT || i + INNER_FRAMES_KEPT >= steps.count)
            add_step(&path, &steps.items[i]);
    VEC_FREE(&steps);
    return (struct time_spent){text_take(&path), use};
}

char *path_of_stack(struct path_maker *maker, const char *thread, const struct stack *stack)
{
    step_list steps = list_steps(maker, stack);
    struct text path = {0};
    text_add(&path, thread);
    remove_separators(path.data);
    VEC_FOREACH(step, &steps)
        if (step->frame->function || step == steps.items ||
            step[-1].function.key != step->function.key)
            add_step(&path, step);
    VEC_FREE(&steps);
    return text_take(&path);
}
