/*
 * usage: storm COUNT [odd|NAME]. COUNT children crash in one place, a few at a time.
 * With odd, one more crashes elsewhere halfway, and its pid is printed. With NAME, each child is
 * called NAME and its number.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "steps.h"

#define AT_ONCE 4

static FRAME void load_shard(void)
{
    write_to_null();
}

static FRAME void save_checkpoint(void)
{
    write_to_null();
}

static void take_name(const char *name, int number)
{
    char numbered[32];

    snprintf(numbered, sizeof(numbered), "%s%d", name, number);
    prctl(PR_SET_NAME, numbered);
}

static void start_odd_one(void)
{
    const pid_t pid = fork();

    if (pid == 0)
        save_checkpoint();
    printf("%d\n", pid);
}

int main(int argc, char **argv)
{
    const int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    const int has_odd_one = argc > 2 && strcmp(argv[2], "odd") == 0;

    for (int i = 0; i < count; i++) {
        if (has_odd_one && i == count / 2)
            start_odd_one();
        const pid_t pid = fork();
        if (pid < 0)
            return 1;
        if (pid == 0 && argc > 2 && !has_odd_one)
            take_name(argv[2], i);
        if (pid == 0)
            load_shard();
        if (i >= AT_ONCE)
            wait(NULL);
    }
    while (wait(NULL) > 0) {
    }
    return 0;
}
