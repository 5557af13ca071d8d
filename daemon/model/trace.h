/* What `mlmon trace` finds: functions in files, and then their calls. */
#pragma once

#include "model/stack.h"

#define MAX_TRACED_FUNCTIONS 64
#define MAX_CLOSE_NAMES 5

struct function {
    char *name, *module;
    uint64_t file_offset;
    uint32_t distance; /* of a name that is only close to the wanted one */
};

/* A worker's result for one file. */
struct search {
    VEC(struct function) functions;
    uint32_t left_out; /* past MAX_TRACED_FUNCTIONS */
    uint32_t indirect; /* their symbol is only the code that picks an implementation */
    char *survey;      /* of an interpreter */
};

struct folded_calls {
    uint64_t count;
    uint32_t pid, tid; /* of the first */
    char *thread_name;
    struct stack stack;
};

struct trace {
    char *function; /* as the user wrote it */
    VEC(struct function) matches;
    uint32_t matches_left_out;
    string_list close_names;
    uint64_t calls; /* with or without a stack */
    uint64_t calls_over_rate, calls_lost;
    VEC(struct folded_calls) stacks;
    string_list remarks;
};

extern const struct schema search_schema, trace_schema;

void search_clear(struct search *search);
void trace_clear(struct trace *trace);

/* Keeps a copy if the name is among the MAX_CLOSE_NAMES closest so far. They stay in order. */
void search_add_close_name(struct search *search, const char *name, uint32_t distance);
