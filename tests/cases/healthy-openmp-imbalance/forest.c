#include <stdlib.h>
#include <time.h>

#include "steps.h"

#define TREES 4

FRAME static void grow_tree(int seconds)
{
    time_t end = time(NULL) + seconds;
    unsigned seed = 1;

    while (time(NULL) < end) {
        for (int split = 0; split < 100000; split++)
            rand_r(&seed);
    }
}

int main(void)
{
    say("READY");
#pragma omp parallel for num_threads(TREES) schedule(static, 1)
    for (int tree = 0; tree < TREES; tree++)
        grow_tree(tree == TREES - 1 ? 300 : 0);
    return 0;
}
