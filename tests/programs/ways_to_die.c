/* usage: ways_to_die WAY [FILE]. Dies in the way that is named. */
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "steps.h"

#define MIB (1 << 20)

static const char *file;
static volatile int always = 1;

static FRAME int descend(int depth)
{
    volatile char locals[100] = {1};

    return always ? descend(depth + 1) + locals[0] : 0;
}

static FRAME void recurse(void)
{
    descend(0);
}

static FRAME void huge_frame(void)
{
    volatile char table[96 * MIB];

    for (size_t i = sizeof(table); i > 0; i -= 4096)
        table[i - 1] = 1;
}

static void *run_step(void *step)
{
    ((void (*)(void))step)();
    return NULL;
}

static void in_thread(void (*step)(void))
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MIB / 4);
    pthread_create(&thread, &attributes, run_step, (void *)step);
    pthread_join(thread, NULL);
}

static void recurse_in_thread(void)
{
    in_thread(recurse);
}

static void huge_frame_in_thread(void)
{
    in_thread(huge_frame);
}

static void write_to_file_of(off_t size)
{
    const int fd = open(file, O_RDWR | O_CREAT, 0600);
    char *bytes = mmap(NULL, 4UL * MIB, PROT_WRITE, MAP_SHARED, fd, 0);

    if (ftruncate(fd, size) == 0)
        memset(bytes, 1, 4UL * MIB);
}

static void fill_file(void)
{
    write_to_file_of(4L * MIB);
}

static void pass_end_of_file(void)
{
    write_to_file_of(100);
}

/* A process may send itself what the kernel sends after a machine check. */
static void memory_error(void)
{
    siginfo_t info = {.si_signo = SIGBUS, .si_code = BUS_MCEERR_AR};

    info.si_addr = (void *)0x12345000;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGBUS, &info);
}

static void trap(void)
{
    __builtin_trap();
}

/* An EVEX prefix for an opcode map that no CPU has. */
static void unknown_instruction(void)
{
    __asm__ volatile(".byte 0x62, 0xf0, 0x7c, 0x48, 0x58, 0xc0");
}

static void free_twice(void)
{
    void (*volatile release)(void *) = free;
    void *block = malloc(32);

    release(block);
    release(block); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void fail_assertion(void)
{
    assert(always == 2);
}

static void complain(void)
{
    for (int step = 0; step < 5000; step++)
        fprintf(stderr, "step %d\r", step);
    fputs("\033[31mloss is NaN\n", stderr);
    abort();
}

static FRAME void hoard_memory(void)
{
    for (;;)
        memset(mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, MIB);
}

static const struct {
    const char *name;
    void (*die)(void);
} ways[] = {
    {"recurse", recurse},
    {"recurse-in-thread", recurse_in_thread},
    {"huge-frame", huge_frame},
    {"huge-frame-in-thread", huge_frame_in_thread},
    {"fill-file", fill_file},
    {"pass-end-of-file", pass_end_of_file},
    {"memory-error", memory_error},
    {"trap", trap},
    {"unknown-instruction", unknown_instruction},
    {"free-twice", free_twice},
    {"fail-assertion", fail_assertion},
    {"complain", complain},
    {"hoard-memory", hoard_memory},
};

int main(int argc, char **argv)
{
    file = argv[argc - 1];
    for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(ways[0]); i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].die();
    return 1;
}
