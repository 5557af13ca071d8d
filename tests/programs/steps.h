/* How a test program keeps in step with its test: READY on stdout, a line on stdin. */
#pragma once

#include <stdio.h>
#include <unistd.h>

/* A function that stays a frame of its own, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

static inline void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

static inline void wait_for_test(void)
{
    char line;

    if (read(STDIN_FILENO, &line, 1) != 1)
        _exit(1);
}

static inline void write_to_null(void)
{
    static int *volatile nowhere;

    *nowhere = 1;
}
