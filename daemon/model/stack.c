#include "model/stack.h"

#include "base/alloc.h"
#include "base/text.h"

static const char *const language_names[] = {"native", "python", "kernel", NULL};

static const struct field local_fields[] = {
    FIELD(local, name, STRING, .is_verbatim = true),
    FIELD(local, value, STRING),
};
static DEFINE_SCHEMA(local);

static const struct field frame_fields[] = {
    FIELD(frame, language, ENUM, .names = language_names, .always = true),
    FIELD(frame, function, STRING, .is_verbatim = true),
    FIELD(frame, module, STRING),
    FIELD(frame, offset, HEX),
    FIELD(frame, build_id, STRING, .is_verbatim = true),
    FIELD(frame, file, STRING),
    FIELD(frame, line, U32),
    FIELD(frame, inlined, BOOL),
    FIELD(frame, signal_frame, BOOL),
    FIELD(frame, plumbing, BOOL),
    FIELD(frame, locals, LIST, .schema = &local_schema),
};
DEFINE_SCHEMA(frame);

static const struct field stack_fields[] = {
    FIELD(stack, frames, LIST, .schema = &frame_schema, .always = true),
    FIELD(stack, cut, STRING),
};
DEFINE_SCHEMA(stack);

static bool have_same_locals(const struct frame *a, const struct frame *b)
{
    for (size_t i = 0; i < MIN(a->locals.count, b->locals.count); i++)
        if (!string_same(a->locals.items[i].value, b->locals.items[i].value))
            return false;
    return a->locals.count == b->locals.count;
}

bool frame_equals(const struct frame *a, const struct frame *b)
{
    return a->language == b->language && a->offset == b->offset && a->line == b->line &&
           string_same(a->function, b->function) && string_same(a->module, b->module) &&
           string_same(a->file, b->file) && have_same_locals(a, b);
}

bool stack_equals(const struct stack *a, const struct stack *b)
{
    if (a->frames.count != b->frames.count || !string_same(a->cut, b->cut))
        return false;
    for (size_t i = 0; i < a->frames.count; i++)
        if (!frame_equals(&a->frames.items[i], &b->frames.items[i]))
            return false;
    return true;
}

void stack_clear(struct stack *stack)
{
    schema_clear(&stack_schema, stack);
}

size_t frame_name_length(const struct frame *frame)
{
    const char *name = string_or(frame->function, "");
    const char *close = strrchr(name, ')');
    /* Only qualifiers and a clone's mark may follow the parameters. */
    if (!close || (close[1] != '\0' && close[1] != ' '))
        return strlen(name);
    int depth = 0;
    for (const char *at = close; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return at - name;
    }
    return strlen(name);
}

bool frame_is_function(const struct frame *frame, const char *patterns)
{
    const size_t length = frame_name_length(frame);
    if (!frame->function || !frame->function[length])
        return string_matches(frame->function, patterns);
    AUTO_FREE char *name = string_copy_n(frame->function, length);
    return string_matches(name, patterns);
}

bool frame_is_in_module(const struct frame *frame, const char *patterns)
{
    return string_matches(path_base_name(frame->module), patterns);
}

const struct frame *stack_find_function(const struct stack *stack, const char *patterns,
                                        size_t depth)
{
    for (size_t i = 0; i < MIN(depth, stack->frames.count); i++)
        if (frame_is_function(&stack->frames.items[i], patterns))
            return &stack->frames.items[i];
    return NULL;
}

bool python_file_is_package(const char *path)
{
    return string_matches(path, "*/site-packages/*|*/dist-packages/*");
}

const char *python_file_in_library(const char *path)
{
    const bool is_package = python_file_is_package(path);
    const char *library = path ? strstr(path, is_package ? "-packages/" : "/python") : NULL;
    for (const char *later; library && !is_package && (later = strstr(library + 1, "/python"));)
        library = later;
    const char *slash = library ? strchr(library + 1, '/') : NULL;
    return slash && (is_package || python_file_is_standard(path)) ? slash + 1 : NULL;
}

bool python_file_is_own(const char *path)
{
    return !python_file_is_package(path) && !python_file_is_standard(path);
}

bool python_file_is_standard(const char *path)
{
    return !python_file_is_package(path) &&
           string_matches(path, "*/lib/python[23]*/*|*/lib64/python[23]*/*|<frozen *");
}
