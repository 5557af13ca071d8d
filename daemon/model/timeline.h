/* Where one process's time went, by samples of its stacks. */
#pragma once

#include "base/cleanup.h"
#include "model/schema.h"

#define PATH_SEPARATOR ';'

enum time_use {
    USE_OWN,
    USE_INPUT,
    USE_RANKS,
    USE_GPU,
    USE_GIL, /* the path is then that of the thread that holds it */
    USE_GARBAGE,
    USE_CPU_QUEUE,
    USE_COUNT,
};

struct time_spent {
    char *path; /* outermost first: "main (train.py:9);step (train.py:4)" */
    enum time_use use;
    uint32_t samples;
    uint64_t grown_bytes; /* of resident memory */
};

typedef VEC(struct time_spent) time_spent_list; /* by path, and then by use */

/* A variable or an iterator that counts the rounds of a loop. Its time runs from one change to
 * another, so it can have begun in an earlier slice. */
struct loop_pace {
    uint64_t key;
    uint32_t depth; /* lower for a loop that is further out */
    uint32_t changes, restarts;
    uint64_t steps, time_us;
};

/* A stretch of time of the thread that does the process's work. */
struct slice {
    uint64_t duration_us, ended_at;
    uint64_t first_resident_bytes, resident_bytes;
    time_spent_list places; /* the job's own frames, and a few of its libraries' */
    VEC(struct loop_pace) loops;
};

struct timeline {
    uint32_t pid;
    char *rank;
    bool is_helper;           /* of a rank or a script, as a loader's worker is */
    VEC(struct slice) slices; /* oldest first */
    time_spent_list stacks;   /* of a profile: whole, and each led by its thread's name */
    string_list remarks;
    char *failure; /* why there are no samples */
};

typedef VEC(struct timeline) timeline_list;

extern const struct schema time_spent_schema, slice_schema, timeline_schema;
extern const char *const time_use_names[];

/* Under NCCL, a rank waits for the others by waiting for its GPU. */
static inline bool time_use_may_await_ranks(enum time_use use)
{
    return use == USE_RANKS || use == USE_GPU;
}

/* Copies the path. */
void time_spent_add(time_spent_list *list, struct time_spent spent);
void time_spent_clear(time_spent_list *list);
uint64_t time_spent_total(const time_spent_list *list);

/* Keeps the paths that matter most. The rest are summed up by their use, under an empty path. */
void time_spent_prune(time_spent_list *list, size_t kept);

/* NULL if there is none. */
struct loop_pace *slice_find_loop(const struct slice *slice, uint64_t key);

/* Makes `slice` cover `later` too. */
void slice_merge(struct slice *slice, const struct slice *later);
void slice_clear(struct slice *slice);

/* Of all its samples; 0 if it has none. */
double slice_share(const struct slice *slice, enum time_use use);

void timeline_clear(struct timeline *timeline);
void timeline_list_clear(timeline_list *timelines);
