/*
 * usage: hold_mmap_lock FILE. Maps FILE, whose file system is about to die, and many deleted files
 * as code. After a line on stdin, one thread waits for FILE with the mmap lock held for reading,
 * and another queues to write, so that nobody can have that lock.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "steps.h"

#define PAGE 4096
#define DELETED_FILES 100

static void *map_for_ever(void *unused)
{
    for (;;) {
        munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
        usleep(10000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    int *cold = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(argv[1], O_RDONLY), 0);
    pthread_t writer;

    for (int i = 0; i < DELETED_FILES; i++) {
        char name[] = "code-XXXXXX";
        const int fd = mkstemp(name);

        if (ftruncate(fd, PAGE) < 0 || unlink(name) < 0 ||
            mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
            return 1;
    }
    pthread_create(&writer, NULL, map_for_ever, NULL);
    say("READY");
    wait_for_test();
    /* A page fault lets go of the lock while it waits, and in newer kernels so does a read of
     * /proc/self/mem. The futex code keeps it while it brings in a word to write. */
    return syscall(SYS_futex, cold, FUTEX_WAKE_OP_PRIVATE, 0, 0, cold, 0) != 0;
}
