#include "cli/job/job_tree.h"

#include "base/alloc.h"
#include "base/text.h"

/* Neighbours in a list of ranks that is sorted by stack. */
struct run {
    const struct sighting **ranks;
    size_t count;
};

struct rank_set rank_set_of(const struct sighting *const *ranks, size_t count)
{
    if (!count)
        return (struct rank_set){0};
    AUTO_FREE uint32_t *numbers = alloc_zeroed(count, sizeof(*numbers));
    bool has_one_host = true;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = ranks[i]->rank_number;
        has_one_host &= string_equals(ranks[i]->host, ranks[0]->host);
    }
    qsort(numbers, count, sizeof(*numbers), compare_u32);
    struct text text = {0};
    text_add_ranges(&text, numbers, count, SIZE_MAX);
    return (struct rank_set){text_take(&text), count,
                             has_one_host ? string_copy(ranks[0]->host) : NULL};
}

/* Empty past the innermost. */
static const char *frame_at(const struct sighting *rank, size_t level)
{
    return level < rank->frames.count ? rank->frames.items[level] : "";
}

static size_t first_difference(const struct sighting *a, const struct sighting *b, size_t level)
{
    while (*frame_at(a, level) && string_equals(frame_at(a, level), frame_at(b, level)))
        level++;
    return level;
}

static int compare_stacks(const void *left, const void *right)
{
    const struct sighting *a = *(const struct sighting *const *)left;
    const struct sighting *b = *(const struct sighting *const *)right;
    const size_t level = first_difference(a, b, 0);
    return strcmp(frame_at(a, level), frame_at(b, level));
}

static int compare_sizes(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return COMPARE(a->count, b->count) ?: COMPARE(a->ranks, b->ranks);
}

/* The smallest branch goes first, since it is the one to read. */
static void add_branches(struct job_overview *job, struct run all, size_t level, uint32_t depth)
{
    VEC(struct run) runs = {0};
    for (size_t start = 0, end = 0; start < all.count; start = end) {
        const char *frame = frame_at(all.ranks[start], level);
        while (end < all.count && string_equals(frame_at(all.ranks[end], level), frame))
            end++;
        VEC_PUSH(&runs, (struct run){all.ranks + start, end - start});
    }
    VEC_SORT(&runs, compare_sizes);
    VEC_FOREACH(run, &runs) {
        const struct sighting *first = run->ranks[0], *last = run->ranks[run->count - 1];
        const size_t fork = first_difference(first, last, level);
        struct branch branch = {depth, rank_set_of(run->ranks, run->count)};
        for (size_t i = level; i < fork; i++)
            VEC_PUSH(&branch.frames, string_copy(frame_at(first, i)));
        VEC_PUSH(&job->tree, branch);
        if (*frame_at(last, fork))
            add_branches(job, *run, fork, depth + 1);
    }
    VEC_FREE(&runs);
}

void job_grow_tree(struct job_overview *job, sighting_list *ranks)
{
    VEC_SORT(ranks, compare_stacks);
    add_branches(job, (struct run){ranks->items, ranks->count}, 0, 0);
}
