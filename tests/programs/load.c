/*
 * usage: load STEP... Takes these steps in order, and exits with 0:
 *   open LIBRARY   dlopen it      call FUNCTION   look it up, and call it if it exists
 *   wait           for the test   crash, fail     end by SIGSEGV, or with status 1
 *   probed         wait until the C library and its loader have probes
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "steps.h"

static FRAME void call_if_present(const char *name)
{
    void (*function)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, name);

    if (function)
        function();
}

/* A probe makes a private copy of a page of code. */
static int count_probed_files(void)
{
    FILE *mappings = fopen("/proc/self/smaps", "r");
    char line[512];
    int count = 0, is_code = 0;

    while (fgets(line, sizeof(line), mappings)) {
        if (strchr(line, '-') && strchr(line, '-') < strchr(line, ':'))
            is_code = strstr(line, " r-xp ") != NULL;
        else if (is_code && strncmp(line, "Anonymous:", strlen("Anonymous:")) == 0)
            count += strtol(line + strlen("Anonymous:"), NULL, 10) > 0;
    }
    fclose(mappings);
    return count;
}

/* Before Linux 6.6 a trap is there one system call before its program, which we cannot see. */
static void wait_for_probes(void)
{
    while (count_probed_files() < 2)
        usleep(1000);
    usleep(500000);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "open") == 0) {
            say(dlopen(argv[++i], RTLD_NOW | RTLD_GLOBAL) ? "loaded" : dlerror());
        } else if (strcmp(argv[i], "call") == 0) {
            call_if_present(argv[++i]);
        } else if (strcmp(argv[i], "wait") == 0) {
            say("READY");
            wait_for_test();
        } else if (strcmp(argv[i], "probed") == 0) {
            wait_for_probes();
        } else if (strcmp(argv[i], "crash") == 0) {
            write_to_null();
        } else {
            return 1;
        }
    }
    return 0;
}
