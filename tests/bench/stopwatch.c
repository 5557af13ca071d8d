/*
 * Attaches one program, and at a line on stdin the other. A tracepoint runs its programs in the
 * order in which they came, so start the daemon in between. At each further line, prints the
 * longest stretch since the one before, in seconds.
 */
#include <sys/stat.h>

#include "steps.h"
#include "stopwatch.skel.h"

int main(void)
{
    struct stopwatch_bpf *watch = stopwatch_bpf__open();
    struct stat namespace;

    if (!watch || stat("/proc/self/ns/pid", &namespace) < 0)
        return 1;
    watch->rodata->namespace_device = namespace.st_dev;
    watch->rodata->namespace_inode = namespace.st_ino;
    if (stopwatch_bpf__load(watch) < 0 || !bpf_program__attach(watch->progs.before))
        return 1;
    say("READY");
    wait_for_test();
    if (!bpf_program__attach(watch->progs.after))
        return 1;
    for (;; wait_for_test()) {
        printf("%g\n", (double)__atomic_exchange_n(&watch->bss->longest_ns, 0, 0) / 1e9);
        fflush(stdout);
    }
}
