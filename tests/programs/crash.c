/* usage: crash [null|abort|wait] [NAME]. Dies at once, or after a line on stdin. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "steps.h"

static FRAME void store_result(void)
{
    write_to_null();
}

static FRAME void check_shape(void)
{
    abort();
}

static FRAME void train_step(const char *how)
{
    if (strcmp(how, "abort") == 0)
        check_shape();
    store_result();
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "null";

    if (argc > 2)
        prctl(PR_SET_NAME, argv[2]);
    if (strcmp(how, "wait") == 0) {
        say("READY");
        wait_for_test();
    }
    train_step(how);
    return 0;
}
