/* Allocation that cannot fail: out of memory ends the process. Sizes that a job can influence
 * must be capped before they get here. */
#pragma once

#include <stddef.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *alloc_zeroed(size_t count, size_t size);
NEVER_NULL void *alloc_resize(void *block, size_t count, size_t size);
NEVER_NULL void *alloc_copy(const void *bytes, size_t size);
NEVER_NULL char *string_copy_n(const char *string, size_t max_length);
NEVER_NULL char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* The copy of NULL is NULL. */
char *string_copy(const char *string);

/* Frees *slot and stores `owned` there. */
void string_replace(char **slot, char *owned);

#define NEW(type) ((type *)alloc_zeroed(1, sizeof(type)))

/* What the process exits with when memory runs out; EXIT_FAILURE at first. */
void alloc_set_failure_status(int status);
