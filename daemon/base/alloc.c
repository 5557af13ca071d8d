#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int failure_status = EXIT_FAILURE;

void alloc_set_failure_status(int status)
{
    failure_status = status;
}

static void *or_die(void *block)
{
    if (block)
        return block;
    fputs("mlmon: out of memory\n", stderr);
    _exit(failure_status);
}

void *alloc_zeroed(size_t count, size_t size)
{
    return or_die(calloc(MAX(count, 1), MAX(size, 1)));
}

void *alloc_resize(void *block, size_t count, size_t size)
{
    return or_die(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

void *alloc_copy(const void *bytes, size_t size)
{
    void *copy = or_die(malloc(MAX(size, 1)));
    return size ? memcpy(copy, bytes, size) : copy;
}

char *string_copy(const char *string)
{
    return string ? or_die(strdup(string)) : NULL;
}

char *string_copy_n(const char *string, size_t max_length)
{
    return or_die(strndup(string, max_length));
}

char *string_format(const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return or_die(length < 0 ? NULL : string);
}

void string_replace(char **slot, char *owned)
{
    free(*slot);
    *slot = owned;
}
