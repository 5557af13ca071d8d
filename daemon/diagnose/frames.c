#include "diagnose/frames.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_NAME_LENGTH 100

bool frame_is_loader(const struct frame *frame)
{
    return frame_is_in_module(frame, LOADER_FILES);
}

bool frame_is_libc(const struct frame *frame)
{
    return frame_is_in_module(frame, "libc.so*|libc-2.*|libpthread[.-]*|libdl[.-]*|ld-musl*");
}

bool frame_is_system(const struct frame *frame)
{
    return frame->language == LANGUAGE_KERNEL || frame_is_loader(frame) || frame_is_libc(frame) ||
           frame_is_in_module(frame, "libstdc++*|libc++*|libgcc_s*|libunwind*|\\[vdso]") ||
           frame_is_function(frame, "std::*|__gthread_*|__gnu_cxx::*|__cxxabiv1::*|__cxa_*|_start");
}

bool frame_is_openmp(const struct frame *frame)
{
    return frame_is_in_module(frame, "libgomp*|libomp[.-]*|libiomp*") ||
           frame_is_function(frame, "GOMP_*|gomp_*|__kmp*|kmp_*");
}

const struct frame *stack_innermost_own(const struct stack *stack)
{
    VEC_FOREACH(frame, &stack->frames)
        if (!frame_is_system(frame))
            return frame;
    return NULL;
}

const struct frame *stack_innermost_caller(const struct stack *stack)
{
    VEC_FOREACH(frame, &stack->frames)
        if (!frame_is_system(frame) && !frame_is_openmp(frame))
            return frame;
    return NULL;
}

/* The loader calls a preloaded one, such as tcmalloc's, for its own needs. */
static bool is_allocator(const struct frame *frame)
{
    return frame_is_function(frame, "malloc|calloc|realloc|free|cfree|tc_*alloc|tc_*free|"
                                    "je_*alloc|je_free|mi_*alloc|mi_free");
}

/* The loader's own functions have no names without its debug file, so go by who calls whom. */
const struct frame *stack_initializer(const struct stack *stack)
{
    for (size_t i = 0; i + 1 < stack->frames.count; i++) {
        const struct frame *frame = &stack->frames.items[i];
        if (!frame->module || frame_is_system(frame) || !frame_is_loader(frame + 1) ||
            is_allocator(frame))
            continue;
        for (const struct frame *outer = frame + 1; outer < VEC_END(&stack->frames); outer++) {
            if (frame_is_function(outer, "exit|dlclose"))
                return NULL;
            if (!frame_is_system(outer))
                break;
        }
        return frame;
    }
    return NULL;
}

struct stack stack_from(const struct stack *stack, const struct frame *frame)
{
    const size_t skipped = frame ? frame - stack->frames.items : 0;
    return frame ? (struct stack){{stack->frames.items + skipped, stack->frames.count - skipped}}
                 : *stack;
}

/* "function (libx.so)", "function (file.c:12)" or "libx.so+0x1234". */
static char *frame_label(const struct frame *frame)
{
    const char *module = path_base_name(frame->module);
    if (!frame->function)
        return string_format("%s%s0x%" PRIx64, string_or(module, ""), module ? "+" : "",
                             frame->offset);
    AUTO_FREE char *whole = string_copy_n(frame->function, frame_name_length(frame));
    AUTO_FREE char *name = string_shorten(whole, MAX_NAME_LENGTH);
    if (frame->file && frame->line)
        return string_format("%s (%s:%u)", name, path_base_name(frame->file), frame->line);
    return module ? string_format("%s (%s)", name, module) : TAKE(name);
}

static void add_step(struct text *look, const struct frame *frame)
{
    AUTO_FREE char *label = frame_label(frame);
    text_separate(look, " > ");
    text_add(look, label);
}

static bool is_python_package(const struct frame *frame)
{
    return string_matches(frame->file, "*/site-packages/*|*/dist-packages/*");
}

/* Of the standard library or of an installed package. */
static bool is_python_library(const struct frame *frame)
{
    return is_python_package(frame) ||
           string_matches(frame->file, "*/lib/python[23]*/*|*/lib64/python[23]*/*|<frozen *");
}

bool frame_is_interpreter(const struct frame *frame)
{
    return frame->language == LANGUAGE_NATIVE &&
           (frame->plumbing || frame_is_in_module(frame, "python|python[23]*|libpython[23]*"));
}

static bool is_rust_library(const struct frame *frame)
{
    return string_matches(frame->file, "/rustc/*/library/*") ||
           frame_is_function(frame, "<std::*|<core::*|<alloc::*|core::panicking::*|__rustc::*");
}

static bool is_worth_a_look(const struct frame *frame)
{
    return !frame->plumbing && !frame_is_system(frame) && !frame_is_openmp(frame) &&
           !is_rust_library(frame);
}

/* Some builds have the standard library's modules in the interpreter, and some beside it. */
static bool is_cpython(const struct frame *frame)
{
    return frame_is_interpreter(frame) ||
           string_matches(frame->module, "*/lib-dynload/*|*/libffi[.-]*");
}

struct stack stack_without_interpreter(const struct stack *stack)
{
    VEC_FOREACH(frame, &stack->frames)
        if (is_worth_a_look(frame) && !is_cpython(frame))
            return stack_from(stack, frame);
    return (struct stack){0};
}

const struct frame *stack_innermost_python(const struct stack *stack, bool only_own)
{
    VEC_FOREACH(frame, &stack->frames)
        if (frame->language == LANGUAGE_PYTHON && !frame->plumbing &&
            !(only_own && is_python_library(frame)))
            return frame;
    return NULL;
}

/* The innermost frame worth a look that lies within `outer`, which may be the stack's end. The
 * interpreter's own functions say less than the Python frame that called them, and so do its
 * modules' when they only call the system. */
static const struct frame *innermost_within(const struct stack *stack, const struct frame *outer,
                                            bool needs_name)
{
    const bool has_python = outer != VEC_END(&stack->frames);
    const bool is_in_system = frame_is_system(stack->frames.items);
    for (const struct frame *frame = stack->frames.items; frame < outer; frame++)
        if (is_worth_a_look(frame) && (frame->function || !needs_name) &&
            !(has_python && (is_in_system ? is_cpython(frame) : frame_is_interpreter(frame))))
            return frame;
    return NULL;
}

static bool is_python_standard_library(const struct frame *frame)
{
    return frame->language == LANGUAGE_PYTHON && is_python_library(frame) &&
           !is_python_package(frame);
}

/* Future.result says more than the Condition.wait that it has come to. */
static const struct frame *entry_of(const struct frame *frame, const struct frame *outer)
{
    const struct frame *entry = frame;
    if (frame && is_python_standard_library(frame))
        for (; frame < outer &&
               (is_python_standard_library(frame) || frame->language == LANGUAGE_NATIVE);
             frame++)
            if (frame->language == LANGUAGE_PYTHON && !frame->plumbing)
                entry = frame;
    return entry;
}

char *stack_look(const struct stack *stack)
{
    if (!stack->frames.count)
        return NULL;
    const struct frame *own =
        stack_innermost_python(stack, true) ?: stack_innermost_python(stack, false);
    const struct frame *outer = own ?: VEC_END(&stack->frames);
    const struct frame *named = innermost_within(stack, outer, true);
    const struct frame *innermost = innermost_within(stack, outer, false);

    struct text look = {0};
    if (own)
        add_step(&look, own);
    if (named)
        add_step(&look, entry_of(named, outer));
    if (innermost != named)
        add_step(&look, innermost);
    if (!look.length)
        add_step(&look, stack->frames.items);
    return text_take(&look);
}
