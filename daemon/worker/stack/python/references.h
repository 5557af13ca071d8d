/* Which objects running code could get at. It follows references, and takes any word that points
 * at an object for one, so it errs towards too many. */
#pragma once

#include "worker/stack/python/dicts.h"
#include "worker/stack/python/frames.h"

#define MAX_REACHED 2048

struct reach {
    uint64_t table[2 * MAX_REACHED];
    size_t count;
    bool is_cut; /* there is more than was followed */
};

bool reach_has(const struct reach *reach, uint64_t object);

/* What the frame's code spells out, such as self.results; with `with_stack`, also what it has in
 * hand. */
void reach_by_name(struct heap heap, const struct python_frame *frame, bool with_stack,
                   struct reach *reach);

/* What some frames spell out, and what the functions that they name do in turn. */
struct calls {
    struct reach objects, names;
    const id_list *skipped; /* the code of functions that are not followed */
};

void reach_by_calls(struct heap heap, const struct python_frames *frames, struct calls *calls);

/* All that those frames, and any code that they can call, could find. */
void reach_anyhow(struct heap heap, const struct python_frames *frames, struct reach *reach);

/* A frame's slots: its local variables, and then its stack, whose top can hold leftovers. */
struct slots {
    uint64_t first;
    size_t locals, count;
};

struct slots frame_slots(struct heap heap, const struct python_frame *frame);
uint64_t slot_value(struct heap heap, struct slots slots, size_t index);

/* The first whose type matches the globs, or 0. */
uint64_t slot_of_type(struct heap heap, struct slots slots, const char *types);
uint64_t field_of_type(struct heap heap, uint64_t object, const char *types);

/* Whether the frame's code uses a name that matches the globs. */
bool frame_names(struct heap heap, const struct python_frame *frame, const char *patterns);

/* NULL if the address is not that of an object. */
char *object_type_name(struct heap heap, uint64_t object);

/* Whether that name matches the globs. */
bool object_is(struct heap heap, uint64_t object, const char *patterns);
bool object_is_exception(struct heap heap, uint64_t object);

/* Of a float, or of an int that is not negative; else 0. */
double object_real(struct heap heap, uint64_t object);

/* The same number, as a time in seconds. 0 for one that is absurd. */
uint64_t object_ms(struct heap heap, uint64_t object);

uint64_t object_references(struct heap heap, uint64_t object);

/* Of a tuple or a list; the first is 0 for NULL. */
uint64_t sequence_length(struct heap heap, uint64_t sequence);
uint64_t tuple_item(struct heap heap, uint64_t tuple, size_t index);

/* Where an object's own fields begin and end. */
uint64_t object_fields(struct heap heap, uint64_t object);
uint64_t object_end(struct heap heap, uint64_t object);
