#include "diagnose/stack_patterns.h"

#include "base/alloc.h"
#include "base/text.h"
#include "diagnose/frames.h"

/* The driver compiles kernels inside a launch, which is work. */
#define GPU_COMPILERS "libnvidia-ptxjit*|libnvidia-nvvm*|libnvidia-gpucomp*|libamd_comgr*"

#define FRAMES_SEARCHED 256

static const char module_prefix[] = "module:";

/* A frame as patterns spell it. */
struct spelling {
    const struct frame *frame;
    char *name;       /* a native function, or a Python file's path with ":function" and no class */
    const char *base; /* where the file's own name starts in that */
    bool is_innermost;
};

typedef VEC(struct spelling) spelling_list;

static char *spell(const struct frame *frame)
{
    if (frame->language != LANGUAGE_PYTHON)
        return frame->function ? string_copy_n(frame->function, frame_name_length(frame)) : NULL;
    const char *function = string_or(frame->function, ""), *dot = strrchr(function, '.');
    const char *standard =
        frame_is_standard_python(frame) ? python_file_in_library(frame->file) : NULL;
    return string_format("%s%s:%s", standard ? "stdlib/" : "",
                         standard ?: string_or(frame->file, ""), dot ? dot + 1 : function);
}

/* When the C library has called such a frame, that is a callback. */
static bool is_outside_libc(const struct frame *frame)
{
    return frame->language == LANGUAGE_NATIVE && !frame_is_libc(frame) && !frame_is_loader(frame) &&
           !frame_is_in_module(frame, "\\[vdso]");
}

/* A thread is "in" its innermost Python frame, and in the native code that this has called up to
 * the first frame that is neither the system's nor the interpreter's. It is not in a function of
 * the C library that has called back. */
static spelling_list spell_stack(const struct stack *stack)
{
    spelling_list spellings = {0};
    bool is_native_open = true, is_python_open = true;
    for (size_t i = 0; i < MIN(stack->frames.count, FRAMES_SEARCHED); i++) {
        const struct frame *frame = &stack->frames.items[i];
        if (frame->language == LANGUAGE_KERNEL)
            continue;
        const bool is_python = frame->language == LANGUAGE_PYTHON;
        is_native_open &= !(i && frame_is_libc(frame) && is_outside_libc(frame - 1));
        char *name = spell(frame);
        VEC_PUSH(&spellings, (struct spelling){frame, name, path_base_name(name),
                                               is_python ? is_python_open : is_native_open});
        is_python_open &= !is_python;
        is_native_open &=
            !is_python && (frame->inlined || frame_is_system(frame) || frame_is_interpreter(frame));
    }
    return spellings;
}

/* A glob is held against as many of the path's folders as it names. */
static bool matches_python(const char *glob, const struct spelling *spelling)
{
    const char *start = spelling->base;
    if (!string_matches(start, path_base_name(glob)))
        return false;
    for (const char *slash = strchr(glob, '/'); slash; slash = strchr(slash + 1, '/'))
        for (start -= start > spelling->name; start > spelling->name && start[-1] != '/';)
            start--;
    return string_matches(start, glob);
}

static bool matches_any(const string_list *globs, const struct spelling *spelling)
{
    const bool is_python = spelling->frame->language == LANGUAGE_PYTHON;
    VEC_FOREACH(glob, globs) {
        if (string_starts_with(*glob, module_prefix)
                ? frame_is_in_module(spelling->frame, *glob + strlen(module_prefix))
            : strstr(*glob, ".py:") ? is_python && matches_python(*glob, spelling)
                                    : !is_python && string_matches(spelling->name, *glob))
            return true;
    }
    return false;
}

/* The outermost frame that matches: one collective is often built from others. */
static const struct frame *match_pattern(const struct stack_pattern *pattern,
                                         const spelling_list *spellings)
{
    for (size_t i = spellings->count; i-- > 0;) {
        const struct spelling *spelling = &spellings->items[i];
        if (matches_any(&pattern->under, spelling) ||
            (spelling->is_innermost && matches_any(&pattern->in, spelling)))
            return spelling->frame;
    }
    return NULL;
}

void stack_patterns_match(const struct stack_patterns *patterns, const struct stack *stack,
                          struct pattern_match matches[ROLE_COUNT])
{
    spelling_list spellings = spell_stack(stack);
    memset(matches, 0, ROLE_COUNT * sizeof(*matches));
    VEC_FOREACH(pattern, &patterns->list) {
        const bool accuses = pattern->role >= ROLE_NEVER_IDLE && pattern->role <= ROLE_SUSPICIOUS;
        if (matches[pattern->role].pattern ||
            (accuses && (matches[ROLE_IDLE].pattern || matches[ROLE_POOL].pattern ||
                         matches[ROLE_WAITING].pattern)))
            continue;
        const struct frame *frame = match_pattern(pattern, &spellings);
        if (frame)
            matches[pattern->role] = (struct pattern_match){pattern, frame};
    }
    VEC_FOREACH(spelling, &spellings)
        free(spelling->name);
    VEC_FREE(&spellings);
}

static const struct matched_stack *match_once(struct stack_matcher *matcher,
                                              const struct stack *stack)
{
    for (size_t i = 0; i < MIN(matcher->count, MATCHES_REMEMBERED); i++)
        if (stack_equals(&matcher->latest[i].stack, stack))
            return &matcher->latest[i];
    struct matched_stack *added = &matcher->latest[matcher->count++ % MATCHES_REMEMBERED];
    added->stack = *stack;
    stack_patterns_match(matcher->patterns, stack, added->matches);
    return added;
}

static void match_whole(struct stack_matcher *matcher, const struct stack *stack,
                        struct pattern_match matches[ROLE_COUNT])
{
    const struct matched_stack *like = match_once(matcher, stack);
    for (enum stack_role role = 0; role < ROLE_COUNT; role++) {
        matches[role] = like->matches[role];
        if (matches[role].frame)
            matches[role].frame =
                stack->frames.items + (matches[role].frame - like->stack.frames.items);
    }
}

struct stack stack_matcher_match(struct stack_matcher *matcher, const struct process *process,
                                 const struct stack *stack,
                                 struct pattern_match matches[ROLE_COUNT])
{
    struct stack own = *stack;
    for (match_whole(matcher, &own, matches); matches[ROLE_FORK].pattern;
         match_whole(matcher, &own, matches))
        own = (struct stack){{stack->frames.items, matches[ROLE_FORK].frame - stack->frames.items}};
    if (!matches[ROLE_GPU].pattern && process->identity.gpus.count)
        matches[ROLE_GPU] = matches[ROLE_DEVICE];
    VEC_FOREACH(frame, &own.frames)
        if (matches[ROLE_GPU].pattern && frame_is_in_module(frame, GPU_COMPILERS))
            matches[ROLE_GPU] = (struct pattern_match){0};
    return own;
}
