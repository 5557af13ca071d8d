#include "worker/sampler/steps.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "worker/stack/python/coroutines.h"
#include "worker/stack/python/loops.h"

#define COUNTER_NAMES "*step*|*iter*|*batch_i*|it|i"
#define MAX_COUNTERS 32
#define MAX_DEPTH 48 /* of the frames that are searched */
#define MAX_GLOBALS 512
#define MAX_WRAPPERS 2
#define REMEMBERED 509
#define LOOPS_PER_FRAME 16

struct counter {
    uint64_t key, value;
    uint64_t seen_at;
    uint64_t changed_at; /* 0 until it has been seen to change */
};

/* Each reading is a system call, so what was learnt of a name, a type or a function is kept. */
struct fact {
    uint64_t subject, value;
};

struct steps {
    VEC(struct counter) counters;
    uint64_t frames[MAX_DEPTH]; /* of the last call, outermost first */
    struct fact names[REMEMBERED], types[REMEMBERED], functions[REMEMBERED];
};

struct reading {
    struct steps *steps;
    struct heap heap;
    uint64_t now;
    struct slice *slice;
    uint32_t depth;
};

struct steps *steps_new(void)
{
    return NEW(struct steps);
}

void steps_free(struct steps *steps)
{
    VEC_FREE(&steps->counters);
    free(steps);
}

/* If `is_new`, the caller fills in the value. */
static struct fact *recall(struct fact facts[REMEMBERED], uint64_t subject, bool *is_new)
{
    struct fact *fact = &facts[subject % REMEMBERED];
    *is_new = fact->subject != subject;
    fact->subject = subject;
    return fact;
}

static bool is_counter_name(const struct reading *reading, uint64_t name)
{
    bool is_new;
    struct fact *fact = recall(reading->steps->names, name, &is_new);
    if (is_new) {
        AUTO_FREE char *text = heap_string(reading->heap, name);
        fact->value = string_matches(text, COUNTER_NAMES);
    }
    return fact->value;
}

static enum slot_kind kind_of(const struct reading *reading, uint64_t object)
{
    if (!object)
        return SLOT_BLOCK;
    bool is_new;
    const uint64_t type = heap_word(reading->heap, object + reading->heap.layout->object_type);
    struct fact *fact = recall(reading->steps->types, type, &is_new);
    if (is_new)
        fact->value = slot_kind_of(reading->heap, object);
    return (enum slot_kind)fact->value;
}

/* A bit for each of its first variables that is named like a counter. */
static uint64_t counters_of(const struct reading *reading, const struct python_frame *frame)
{
    const struct heap heap = reading->heap;
    bool is_new;
    struct fact *fact =
        recall(reading->steps->functions, hash_string(frame->code, frame->frame.function), &is_new);
    if (!is_new)
        return fact->value;
    const uint64_t names = heap_word(heap, frame->code + heap.layout->code_variables);
    fact->value = 0;
    for (size_t i = 0; i < MIN(sequence_length(heap, names), 64); i++)
        fact->value |= (uint64_t)is_counter_name(reading, tuple_item(heap, names, i)) << i;
    return fact->value;
}

/* A new one takes the place of the one that has been gone for longest. */
static struct counter *find_counter(const struct reading *reading, uint64_t key, uint64_t value)
{
    struct steps *steps = reading->steps;
    struct counter *oldest = steps->counters.items;
    VEC_FOREACH(counter, &steps->counters) {
        if (counter->key == key)
            return counter;
        oldest = counter->seen_at < oldest->seen_at ? counter : oldest;
    }
    if (steps->counters.count < MAX_COUNTERS)
        return VEC_PUSH(&steps->counters, (struct counter){key, value});
    if (oldest->seen_at == reading->now)
        return NULL;
    *oldest = (struct counter){key, value};
    return oldest;
}

/* The round in which a loop starts again has an epoch's end in it, and is not timed. */
static void count(struct reading *reading, uint64_t key, uint64_t value)
{
    struct counter *counter = find_counter(reading, key, value);
    struct loop_pace pace = {key, reading->depth++};
    if (!counter)
        return;
    counter->seen_at = reading->now;
    if (value == counter->value)
        return;
    if (value < counter->value) {
        pace.restarts = 1;
    } else if (counter->changed_at) {
        pace.changes = 1;
        pace.steps = value - counter->value;
        pace.time_us = reading->now - counter->changed_at;
    }
    counter->changed_at = pace.restarts ? 0 : reading->now;
    counter->value = value;
    struct slice change = {.ended_at = reading->slice->ended_at, .loops = {&pace, 1}};
    slice_merge(reading->slice, &change);
}

/* A progress bar or another wrapper is a generator, with the real loop inside. */
static void count_loops(struct reading *reading, uint64_t key, struct slots slots, int wrappers)
{
    for (size_t i = slots.locals; i < slots.count; i++) {
        const uint64_t object = slot_value(reading->heap, slots, i);
        const enum slot_kind kind = kind_of(reading, object);
        AUTO(awaits_clear) struct awaits inner = {0};
        if (kind == SLOT_OTHER || kind == SLOT_NUMBER)
            return;
        if (kind >= SLOT_ITERATOR)
            count(reading, hash_number(key, i), slot_count(reading->heap, object, kind));
        if (kind == SLOT_GENERATOR && wrappers < MAX_WRAPPERS)
            awaits_follow(reading->heap, object, &inner);
        if (inner.list.count)
            count_loops(reading, hash_number(key, i), inner.list.items->slots, wrappers + 1);
    }
}

static void count_variable(struct reading *reading, uint64_t key, uint64_t object)
{
    if (kind_of(reading, object) == SLOT_NUMBER)
        count(reading, key, slot_count(reading->heap, object, SLOT_NUMBER));
}

static void count_globals(struct reading *reading, const struct python_frame *frame)
{
    const struct heap heap = reading->heap;
    item_list globals = {0};
    dict_list(heap, heap_word(heap, frame->address + heap.layout->frame_globals), MAX_GLOBALS,
              &globals);
    VEC_FOREACH(item, &globals)
        if (is_counter_name(reading, item->key))
            count_variable(reading, item->key, item->value);
    VEC_FREE(&globals);
}

static void read_frame(struct reading *reading, const struct python_frame *frame)
{
    const uint64_t variables = counters_of(reading, frame);
    const bool is_own = python_file_is_own(frame->frame.file);
    if (!variables && !is_own)
        return;
    const struct slots slots = frame_slots(reading->heap, frame);
    const uint64_t key = hash_number(HASH_START, frame->code);
    if (is_own)
        count_loops(reading, key, slots, 0);
    for (size_t i = 0; i < MIN(slots.locals, 64); i++)
        if (variables >> i & 1)
            count_variable(reading, hash_number(key, i), slot_value(reading->heap, slots, i));
    if (is_own && string_equals(frame->frame.function, "<module>"))
        count_globals(reading, frame);
}

/* Only a frame that lasts from one sample to the next can have the loop of the job's steps. */
void steps_read(struct steps *steps, struct heap heap, const struct python_frames *frames,
                uint64_t now, struct slice *slice)
{
    struct reading reading = {steps, heap, now, slice};
    bool is_lasting = heap.layout->code_variables;
    for (size_t i = 0; i < MIN(frames->list.count, MAX_DEPTH); i++) {
        const struct python_frame *frame = VEC_END(&frames->list) - i - 1;
        is_lasting &= steps->frames[i] == frame->code;
        steps->frames[i] = frame->code;
        reading.depth = i * LOOPS_PER_FRAME;
        if (is_lasting)
            read_frame(&reading, frame);
    }
}
