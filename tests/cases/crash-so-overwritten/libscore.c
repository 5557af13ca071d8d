#include <unistd.h>

int score_batch(void)
{
    return getpid() + 1;
}
