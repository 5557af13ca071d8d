#include "diagnose/frames.h"

#include "base/text.h"

bool frame_is_loader(const struct frame *frame)
{
    return frame_is_in_module(frame, LOADER_FILES);
}

bool frame_is_libc(const struct frame *frame)
{
    return frame_is_in_module(frame, LIBC_FILES);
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

bool stack_has_openmp(const struct stack *stack)
{
    VEC_FOREACH(frame, &stack->frames)
        if (frame_is_openmp(frame))
            return true;
    return false;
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

bool frame_is_own_python(const struct frame *frame)
{
    return frame->language == LANGUAGE_PYTHON && !frame->plumbing &&
           python_file_is_own(frame->file);
}

bool frame_is_standard_python(const struct frame *frame)
{
    return frame->language == LANGUAGE_PYTHON && python_file_is_standard(frame->file);
}

bool frame_is_interpreter(const struct frame *frame)
{
    return frame->language == LANGUAGE_NATIVE &&
           (frame->plumbing || frame_is_in_module(frame, "python|python[23]*|libpython[23]*"));
}

/* Some builds have the standard library's modules in the interpreter, and some beside it. */
bool frame_is_cpython(const struct frame *frame)
{
    return frame_is_interpreter(frame) ||
           string_matches(frame->module, "*/lib-dynload/*|*/libffi[.-]*");
}

const struct frame *stack_innermost_python(const struct stack *stack, bool only_own)
{
    VEC_FOREACH(frame, &stack->frames)
        if (only_own ? frame_is_own_python(frame)
                     : frame->language == LANGUAGE_PYTHON && !frame->plumbing)
            return frame;
    return NULL;
}

const struct frame *stack_outermost_python(const struct stack *stack)
{
    for (size_t i = stack->frames.count; i-- > 0;)
        if (stack->frames.items[i].language == LANGUAGE_PYTHON)
            return &stack->frames.items[i];
    return NULL;
}
