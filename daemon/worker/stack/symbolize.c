#include "worker/stack/symbolize.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "worker/stack/addresses.h"
#include "worker/stack/demangle.h"
#include "worker/stack/recall.h"
#include "worker/stack/source.h"

/* The distinct addresses that are wanted of one module, and the frames that each stands for. */
struct lookup {
    VEC(uint64_t) addresses;
    struct stack *results;
};

static bool is_unnamed(const struct frame *frame)
{
    return frame->language == LANGUAGE_NATIVE && !frame->module && !frame->function;
}

/* After a call that never returns, the return address is already in the next function. */
static uint64_t address_of(const struct frame *frame)
{
    return frame->pc - !frame->pc_is_exact;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void sort_distinct(struct lookup *lookup)
{
    VEC_SORT(&lookup->addresses, compare_addresses);
    size_t kept = 0;
    VEC_FOREACH(address, &lookup->addresses)
        if (kept == 0 || *address != lookup->addresses.items[kept - 1])
            lookup->addresses.items[kept++] = *address;
    lookup->addresses.count = kept;
}

/* A symbol with no size, such as _start, does hold an address that shares its unwinding rule. */
static void match_unsized(struct image *image, const uint64_t *addresses,
                          struct symbol_match *matches, size_t count)
{
    struct lookup starts = {0};
    for (size_t i = 0; i < count; i++)
        if (!matches[i].name)
            VEC_PUSH(&starts.addresses, cfi_rule_start(image->cfi, addresses[i]));
    if (starts.addresses.count == 0)
        return;
    sort_distinct(&starts);
    AUTO_FREE struct symbol_match *found = alloc_zeroed(starts.addresses.count, sizeof(*found));
    image_match_symbols(image, SYMBOL_FUNCTION, starts.addresses.items, found,
                        starts.addresses.count);
    for (size_t i = 0; i < count; i++) {
        const uint64_t start = matches[i].name ? 0 : cfi_rule_start(image->cfi, addresses[i]);
        const size_t index =
            addresses_first_from(starts.addresses.items, starts.addresses.count, start);
        if (start && index < starts.addresses.count && found[index].size == 0)
            matches[i] = found[index];
    }
    VEC_FREE(&starts.addresses);
}

static bool skips_source(const struct images *images, const struct image *image)
{
    const struct snapshot *snapshot = images->snapshot;
    /* A profile has too many addresses, so only a native program's own get their lines. */
    if (snapshot->is_sampled)
        return !string_equals(image->module->path, snapshot->exe) ||
               string_starts_with(path_base_name(snapshot->exe), "python");
    return snapshot->skips_c_library_source &&
           string_matches(path_base_name(image->module->path), "libc.so.6|libc-2.*.so|libpthread*");
}

/* Gives each result at least one frame. */
static void read_names(struct images *images, struct image *image, struct lookup *lookup)
{
    const uint64_t *addresses = lookup->addresses.items;
    const size_t count = lookup->addresses.count;
    AUTO_FREE struct symbol_match *matches = alloc_zeroed(count, sizeof(*matches));
    if (image->elf) {
        if (!skips_source(images, image))
            source_describe(images, image, addresses, lookup->results, count);
        image_match_symbols(image, SYMBOL_FUNCTION, addresses, matches, count);
        if (image->cfi)
            match_unsized(image, addresses, matches, count);
    } else {
        images_remark(images, image, string_or(image->module->problem, "is not a valid ELF file"));
    }
    for (size_t i = 0; i < count; i++) {
        struct stack *result = &lookup->results[i];
        if (result->frames.count == 0)
            VEC_PUSH(&result->frames, (struct frame){0});
        /* DWARF has glibc's internal name for a function; a symbol has the public one. */
        if (matches[i].name)
            string_replace(&result->frames.items[result->frames.count - 1].function,
                           demangle_symbol(matches[i].name, matches[i].name_length));
    }
}

static void resolve(struct images *images, struct image *image, struct lookup *lookup)
{
    sort_distinct(lookup);
    const uint64_t *addresses = lookup->addresses.items;
    const size_t count = lookup->addresses.count, remarks = images->snapshot->remarks.count;
    lookup->results = alloc_zeroed(count, sizeof(*lookup->results));
    const bool is_recalled = image->elf && !skips_source(images, image);
    if (is_recalled && recall_names(images, image, addresses, lookup->results, count))
        return;
    read_names(images, image, lookup);
    /* Where something fell short, the next look must say so too. */
    if (is_recalled && images->snapshot->remarks.count == remarks)
        recall_add_names(images, image, addresses, lookup->results, count);
}

static void add_named_frames(struct stack *stack, const struct frame *frame, struct place place,
                             const struct lookup *lookup)
{
    const size_t index = addresses_first_from(lookup->addresses.items, lookup->addresses.count,
                                              address_of(frame) - place.bias);
    if (index == lookup->addresses.count)
        return;
    VEC_FOREACH(source, &lookup->results[index].frames) {
        struct frame *named = VEC_PUSH(&stack->frames, *frame);
        named->function = string_copy(source->function);
        named->module = string_copy(place.image->module->path);
        named->offset = frame->pc - place.bias;
        named->build_id = string_copy(place.image->build_id);
        named->file = string_copy(source->file);
        named->line = source->line;
        named->inlined = source->inlined;
        named->signal_frame = frame->signal_frame && !source->inlined;
    }
}

static struct place place_of(struct images *images, const struct frame *frame)
{
    return is_unnamed(frame) ? images_locate_code(images, address_of(frame)) : (struct place){0};
}

static void name_stack(struct images *images, const struct lookup *lookups, struct stack *stack)
{
    __typeof__(stack->frames) bare = TAKE(stack->frames);
    VEC_FOREACH(frame, &bare) {
        const struct place place = place_of(images, frame);
        if (place.image) {
            add_named_frames(stack, frame, place, &lookups[place.image - images->by_module]);
            continue;
        }
        if (is_unnamed(frame))
            frame->offset = frame->pc;
        VEC_PUSH(&stack->frames, *frame);
    }
    VEC_FREE(&bare);
}

void symbolize_stacks(struct images *images, struct stack *stacks, size_t count)
{
    AUTO_FREE struct lookup *lookups = alloc_zeroed(images->count, sizeof(*lookups));
    for (size_t i = 0; i < count; i++) {
        VEC_FOREACH(frame, &stacks[i].frames) {
            const struct place place = place_of(images, frame);
            if (place.image)
                VEC_PUSH(&lookups[place.image - images->by_module].addresses,
                         address_of(frame) - place.bias);
        }
    }
    for (size_t i = 0; i < images->count; i++)
        if (lookups[i].addresses.count > 0)
            resolve(images, &images->by_module[i], &lookups[i]);
    for (size_t i = 0; i < count; i++)
        name_stack(images, lookups, &stacks[i]);
    for (struct lookup *lookup = lookups; lookup < lookups + images->count; lookup++) {
        for (size_t i = 0; i < lookup->addresses.count; i++)
            stack_clear(&lookup->results[i]);
        free(lookup->results);
        VEC_FREE(&lookup->addresses);
    }
}

char *symbolize_variable(struct images *images, uint64_t address)
{
    const struct place place = images_locate_data(images, address);
    if (!place.image)
        return NULL;
    address -= place.bias;
    struct symbol_match match = {0};
    image_match_symbols(place.image, SYMBOL_VARIABLE, &address, &match, 1);
    if (!match.name)
        return NULL;
    AUTO_FREE char *name = demangle_symbol(match.name, match.name_length);
    return address == match.start ? TAKE(name)
                                  : string_format("%s+0x%" PRIx64, name, address - match.start);
}
