#pragma once

#include <sys/param.h> /* MIN and MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ARRAY_FOREACH(item, array)                                                                 \
    for (__typeof__(&(array)[0]) item = (array); (item) < (array) + ARRAY_SIZE(array); (item)++)

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        const __typeof__(a) swapped_ = (a);                                                        \
        (a) = (b);                                                                                 \
        (b) = swapped_;                                                                            \
    } while (0)

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define UNUSED __attribute__((unused))

#define KIB (1024ULL)
#define MIB (1024 * KIB)
