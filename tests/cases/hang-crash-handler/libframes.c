#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Too large for the thread's own cache, which needs no lock. */
#define FRAME_SIZE 40000

static void *volatile kept;

static void crash_reporter(int number)
{
    kept = malloc(FRAME_SIZE + 10000);
    _exit(128 + number);
}

void release_frame_twice(void)
{
    void *volatile frame = malloc(FRAME_SIZE);

    kept = malloc(FRAME_SIZE);
    signal(SIGABRT, crash_reporter);
    free(frame);
    free(frame); /* NOLINT(clang-analyzer-unix.Malloc): the bug of this case */
}
