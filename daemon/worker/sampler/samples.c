#include "worker/sampler/samples.h"

#include "base/alloc.h"
#include "base/hash.h"

static void sample_clear(struct sample *sample)
{
    stack_clear(&sample->stack);
    python_frames_clear(&sample->frames);
    python_frames_clear(&sample->holder);
}

static uint64_t hash_frames(uint64_t hash, const struct python_frames *frames)
{
    VEC_FOREACH(frame, &frames->list)
        hash = hash_words((uint64_t[]){hash, frame->code, frame->frame.line}, 3);
    return hash;
}

size_t samples_add(struct samples *samples, struct sample *sample)
{
    uint64_t key = hash_number(hash_number(HASH_START, sample->thread), sample->use);
    VEC_FOREACH(frame, &sample->stack.frames)
        key = hash_words((uint64_t[]){key, frame->pc}, 2);
    sample->key = hash_frames(hash_frames(key, &sample->frames), &sample->holder);
    for (size_t i = samples->list.count; i-- > 0;) {
        if (samples->list.items[i].key == sample->key) {
            sample_clear(sample);
            return i;
        }
    }
    VEC_PUSH(&samples->list, *sample);
    return samples->list.count - 1;
}

static void name_native_frames(struct samples *samples)
{
    AUTO_FREE struct stack *stacks = alloc_zeroed(samples->list.count, sizeof(*stacks));
    for (size_t i = 0; i < samples->list.count; i++)
        stacks[i] = samples->list.items[i].stack;
    native_symbolize(samples->native, stacks, samples->list.count);
    for (size_t i = 0; i < samples->list.count; i++)
        samples->list.items[i].stack = stacks[i];
}

/* The collector and the GIL are known for certain. To wait for a CPU costs nothing while the thread
 * only polls for others. */
static struct time_spent place_of(struct samples *samples, struct sample *sample)
{
    python_frames_merge(samples->python, &sample->frames, &sample->stack);
    AUTO(stack_clear) struct stack holder = {0};
    python_frames_merge(samples->python, &sample->holder, &holder);
    struct time_spent place =
        path_of_place(&samples->paths, holder.frames.count ? &holder : &sample->stack);
    if (sample->use && !(sample->use == USE_CPU_QUEUE && time_use_may_await_ranks(place.use)))
        place.use = sample->use;
    return place;
}

/* What was found at the same place when native frames could be had. */
static void borrow_use(const time_spent_list *with_native, struct time_spent *place)
{
    uint64_t total = 0;
    const struct time_spent *most = NULL;
    VEC_FOREACH(spent, with_native) {
        if (!string_equals(place->path, spent->path))
            continue;
        total += spent->samples;
        if (time_use_may_await_ranks(spent->use) && (!most || spent->samples > most->samples))
            most = spent;
    }
    if (most && 2ULL * most->samples > total)
        place->use = most->use;
}

static void add_sample(struct samples *samples, struct sample *sample, time_spent_list *with_native,
                       struct timeline *timeline)
{
    const bool has_native = sample->stack.frames.count;
    struct time_spent spent = place_of(samples, sample);
    AUTO_FREE char *path = spent.path;
    if (!has_native && (spent.use == USE_OWN || spent.use == USE_CPU_QUEUE))
        borrow_use(with_native, &spent);
    uint32_t total = 0;
    for (size_t i = 0; i < timeline->slices.count; i++) {
        total += spent.samples = sample->counts[i];
        spent.grown_bytes = i + 1 == timeline->slices.count ? sample->grown_bytes : 0;
        if (!sample->thread && (spent.samples || spent.grown_bytes))
            time_spent_add(&timeline->slices.items[i].places, spent);
    }
    if (has_native)
        time_spent_add(with_native, (struct time_spent){path, spent.use, total});
    if (!samples->thread_names.count || !total)
        return;
    AUTO_FREE char *whole =
        path_of_stack(&samples->paths, samples->thread_names.items[sample->thread], &sample->stack);
    time_spent_add(&timeline->stacks, (struct time_spent){whole, spent.use, total});
}

void samples_name(struct samples *samples, struct timeline *timeline)
{
    AUTO(time_spent_clear) time_spent_list with_native = {0};
    AUTO_FREE bool *has_native = alloc_zeroed(samples->list.count, sizeof(*has_native));
    if (samples->native)
        name_native_frames(samples);
    for (size_t i = 0; i < samples->list.count; i++)
        has_native[i] = samples->list.items[i].stack.frames.count;
    for (int wants_native = 1; wants_native >= 0; wants_native--) {
        for (size_t i = 0; i < samples->list.count; i++) {
            if (has_native[i] != wants_native)
                continue;
            add_sample(samples, &samples->list.items[i], &with_native, timeline);
            sample_clear(&samples->list.items[i]);
        }
    }
    samples->list.count = 0;
}

void samples_clear(struct samples *samples)
{
    VEC_FOREACH(sample, &samples->list)
        sample_clear(sample);
    VEC_FREE(&samples->list);
    string_list_clear(&samples->thread_names);
    path_maker_clear(&samples->paths);
}
