/* What a worker finds in one library, for the probes to use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "exception_records.h"

#define MAX_FAILURE_SITES 2

/* File offsets in one file of the C library; 0 for what it lacks. */
struct loader_offsets {
    uint64_t dlopen, dlmopen;
    uint64_t failures[MAX_FAILURE_SITES]; /* where _dl_signal_exception has its arguments */
    uint64_t signal_error;                /* in its place before glibc 2.27 */
};

struct survey {
    struct loader_offsets loader;
    uint32_t is_on_fuse;
    uint32_t is_interpreter;
    uint32_t has_python_walk;   /* not for a version that we do not know */
    struct exception_walk walk; /* its Python part serves crashes too */
};

/* It is all numbers, and travels as one line of hex digits. */
char *survey_to_text(const struct survey *survey);
bool survey_from_text(const char *text, size_t length, struct survey *survey);
