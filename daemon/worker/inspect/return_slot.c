#include "worker/inspect/return_slot.h"

#include "base/text.h"

static uint64_t slot_of(const struct stack *stack, const struct frame *callee)
{
    for (const struct frame *frame = callee; frame && frame < VEC_END(&stack->frames); frame++)
        if (frame->language == LANGUAGE_NATIVE && frame->sp > callee->sp)
            return frame->pc_slot;
    return 0;
}

static bool is_extension(const struct frame *frame, const char *exe)
{
    return frame->language == LANGUAGE_NATIVE && !string_equals(frame->module, exe) &&
           !frame_is_in_module(frame, "libpython*|libc.so*|libm.so*|libffi*|\\[vdso]") &&
           !string_matches(frame->module, "*/lib-dynload/*");
}

uint64_t inspect_return_slot(const struct stack *stack, const char *exe)
{
    const struct frame *extension = NULL, *own = NULL, *callee = NULL;
    VEC_FOREACH(frame, &stack->frames) {
        if (frame->language == LANGUAGE_PYTHON)
            return slot_of(stack, extension);
        if (is_extension(frame, exe))
            extension = frame;
        if (!own && string_equals(frame->module, exe)) {
            own = frame;
            callee = extension;
        }
    }
    return slot_of(stack, callee ?: own);
}
