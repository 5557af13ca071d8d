#include <omp.h>
#include <stdio.h>

int main(void)
{
    char batch[64] = "";

    puts("READY");
    fflush(stdout);
#pragma omp parallel num_threads(4)
    {
        if (omp_get_thread_num() == 1 && !fgets(batch, sizeof(batch), stdin))
            puts("no input");
#pragma omp barrier
        printf("scored %s", batch);
    }
}
