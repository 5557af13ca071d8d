/* A Python exception that ends a process is sent as a death with no signal: RECORD_DEATH, then for
 * it and each of its causes RECORD_EXCEPTION and its RECORD_TRACEBACK entries, outermost first,
 * with the memory that they point to, and at last RECORD_DEATH_THREAD. */
#pragma once

#include "python_walk.h"
#include "record.h"

#define EXCEPTIONS_IN_CHAIN 4
#define OUTER_TRACEBACK_ENTRIES 16
#define INNER_TRACEBACK_ENTRIES 48
#define EXCEPTION_ARGUMENTS 4
#define EXCEPTION_TYPE_SIZE 64

/* File offsets of the interpreter's functions that are probed; 0 if it lacks them. */
struct exception_sites {
    uint64_t hook, thread_hook, cause_getter;
};

/* Where one interpreter keeps what BPF must follow from an exception. */
struct exception_walk {
    struct python_walk python;
    struct exception_sites sites;
    uint16_t version, is_free_threaded;
    uint16_t object_type, type_name, type_flags, tuple_items;
    uint16_t arguments, traceback, context, cause, hides_context, file_name; /* in an exception */
    uint16_t next_entry, entry_frame, entry_instruction; /* in a traceback; the line follows */
    uint16_t frame_data; /* in a frame object, the pointer to what python_walk calls a frame */
};

struct exception_record {
    struct record_header header;
    uint64_t object, arguments, file_name;
    uint16_t version, is_free_threaded;
    uint8_t is_cause;    /* of the one before, and not only its context */
    uint8_t has_console; /* stdin is a device, so a prompt may go on after it */
    uint16_t entries_left_out;
};

struct traceback_record {
    struct record_header header;
    uint64_t code;
    int32_t instruction, line; /* the line is -1 until someone has asked for it */
};

/* The latest exception to end a thread of a process. */
#define MAX_EXCEPTION_PROBES 2304

/* A process can have two interpreters, so a probe's place within its page is part of the key. */
static inline uint64_t exception_walk_key(uint64_t pid, uint64_t place)
{
    return pid * SMALLEST_PAGE + place % SMALLEST_PAGE;
}

struct thread_exception {
    uint64_t time_ns;
    uint32_t tid, padding;
    char type[EXCEPTION_TYPE_SIZE];
};
