/* Scope-based cleanup: a variable marked AUTO(...) is released when its block ends. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

/* Clang 14 does not count the cleanup as a use. */
#define AUTO(release) __attribute__((cleanup(release), unused))

/* Defines release##p, which lets AUTO() release a pointer that may be NULL. */
#define DEFINE_POINTER_CLEANUP(type, release)                                                      \
    static inline void release##p(__typeof__(type) *pointer)                                       \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

static inline void freep(void *pointer)
{
    free(*(void **)pointer);
}

static inline void closep(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

#define AUTO_FREE AUTO(freep)
#define AUTO_CLOSE AUTO(closep)

/* Moves a value out of a variable, so that the variable's cleanup finds nothing to release. */
#define TAKE(variable)                                                                             \
    ({                                                                                             \
        __typeof__(variable) taken_ = (variable);                                                  \
        (variable) = (__typeof__(variable)){0};                                                    \
        taken_;                                                                                    \
    })

static inline int take_fd(int *fd)
{
    const int taken = *fd;
    *fd = -1;
    return taken;
}
