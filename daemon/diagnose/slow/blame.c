#include "diagnose/slow/blame.h"

#include "base/alloc.h"
#include "base/text.h"
#include "diagnose/slow/thresholds.h"

#define FRAMES_TO_LOOK 3
#define NEARLY_ALL 0.95

void blame_add(share_list *shares, const struct slice *slice, double weight)
{
    const double total = (double)time_spent_total(&slice->places);
    VEC_FOREACH(spent, &slice->places)
        if (spent->samples)
            VEC_PUSH(shares, (struct place_share){spent->path, spent->use,
                                                  weight * spent->samples / total});
}

enum time_use blame_use(const share_list *shares, bool skips_waits)
{
    double sums[USE_COUNT] = {0};
    VEC_FOREACH(each, shares)
        sums[each->use] += each->share;
    enum time_use largest = USE_OWN;
    for (enum time_use use = 0; use < USE_COUNT; use++)
        if (sums[use] > sums[largest] && !(skips_waits && time_use_may_await_ranks(use)))
            largest = use;
    return largest;
}

/* A path grows by a function, and then by a line in it. Returns its length after the next of these.
 */
static size_t step_further(const char *path, size_t length)
{
    if (!path[length])
        return length;
    const size_t end = strchrnul(path + length + 1, PATH_SEPARATOR) - path;
    size_t line = end - 1;
    while (line > length && path[line - 1] >= '0' && path[line - 1] <= '9')
        line--;
    return line > length + 1 && path[line - 1] == ':' ? line - 1 : end;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct place_share *)left)->path,
                  ((const struct place_share *)right)->path);
}

/* Paths that are the same up to `length`. */
struct branch {
    const struct place_share *first, *end;
    size_t length;
    double share;
};

static struct branch largest_within(const struct branch *outer, enum time_use use)
{
    struct branch largest = {0};
    for (const struct place_share *at = outer->first; at < outer->end;) {
        struct branch inner = {at, at, step_further(at->path, outer->length)};
        for (; at < outer->end && step_further(at->path, outer->length) == inner.length &&
               strncmp(at->path, inner.first->path, inner.length) == 0;
             inner.end = ++at)
            inner.share += at->use == use ? at->share : 0;
        if (inner.length > outer->length && inner.share > largest.share)
            largest = inner;
    }
    return largest;
}

char *blame_path(share_list *shares, enum time_use use)
{
    if (!shares->count)
        return NULL;
    VEC_SORT(shares, compare_paths);
    struct branch branch = {shares->items, VEC_END(shares)};
    VEC_FOREACH(each, shares)
        branch.share += each->use == use ? each->share : 0;
    const double enough = PART_OF_THE_BLAME * branch.share;
    for (;;) {
        const struct branch inner = largest_within(&branch, use);
        const char *path = branch.first->path;
        const bool needs_line = !branch.length || path[branch.length] == ':';
        if (!inner.first || (inner.share < enough && !needs_line))
            return branch.length
                       ? string_copy_n(path, strchrnul(path + branch.length, PATH_SEPARATOR) - path)
                       : NULL;
        branch = inner;
    }
}

char *blame_slice(const struct slice *slice, enum time_use use)
{
    share_list shares = {0};
    blame_add(&shares, slice, 1);
    char *path = blame_path(&shares, use);
    VEC_FREE(&shares);
    return path;
}

char *blame_slice_mostly(const struct slice *slice)
{
    enum time_use most = USE_OWN;
    for (enum time_use use = 0; use < USE_COUNT; use++)
        most = slice_share(slice, use) > slice_share(slice, most) ? use : most;
    return blame_slice(slice, most);
}

bool slice_is_idle(const struct slice *slice)
{
    const double total = (double)time_spent_total(&slice->places);
    VEC_FOREACH(place, &slice->places)
        if (place->samples >= NEARLY_ALL * total)
            return place->use == USE_OWN && string_matches(strrchr(place->path, '('), "(stdlib/*");
    return !total;
}

static string_list split(const char *path)
{
    string_list frames = {0};
    for (const char *end; path && *path; path = end + (*end != '\0')) {
        end = strchrnul(path, PATH_SEPARATOR);
        VEC_PUSH(&frames, string_copy_n(path, end - path));
    }
    return frames;
}

/* Only a library's file is named with a folder. */
static bool is_own(const char *frame)
{
    return !string_matches(strrchr(frame, '('), "*/*|*.so*");
}

static size_t innermost_own(const string_list *frames)
{
    for (size_t i = frames->count; i-- > 0;)
        if (is_own(frames->items[i]))
            return i;
    return frames->count - 1;
}

char *path_own_line(const char *path)
{
    AUTO(string_list_clear) string_list frames = split(path);
    return frames.count ? TAKE(frames.items[innermost_own(&frames)]) : NULL;
}

char *path_look(const char *path)
{
    AUTO(string_list_clear) string_list frames = split(path);
    struct text look = {0};
    const size_t own = frames.count ? innermost_own(&frames) : 0;
    for (size_t i = 0; i < frames.count; i++) {
        if (i + FRAMES_TO_LOOK <= own ||
            (i != own && i + 1 < frames.count && !is_own(frames.items[i])))
            continue;
        text_separate(&look, " > ");
        text_add(&look, frames.items[i]);
    }
    return text_take(&look);
}
