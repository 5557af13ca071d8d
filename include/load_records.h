/* Calls of dlopen. There is no record of their return: a return probe would change which RUNPATH
 * glibc searches. */
#pragma once

#include "task_records.h"

#define LOAD_TEXT_SIZE 512

struct load_record {
    struct process_sample process;
    uint64_t time_ns;
    uint64_t sp; /* the caller's */
    uint32_t tid;
    uint32_t is_query; /* it only asks for something that is loaded already */
    char library[LOAD_TEXT_SIZE];
};

/* The loader raises one failure several times on its way out, so a call can have several. */
struct load_failure_record {
    struct process_sample process;
    uint64_t time_ns;
    uint64_t sp; /* that of the call that failed */
    uint32_t tid;
    int32_t error; /* an errno, or 0 */
    char object[LOAD_TEXT_SIZE];
    char reason[LOAD_TEXT_SIZE];
    uint64_t arguments_size;
    char arguments[LOAD_TEXT_SIZE]; /* the command line, NUL-separated */
};
