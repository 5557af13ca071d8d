#include <stdio.h>

int main(void)
{
#pragma omp parallel for ordered schedule(dynamic) num_threads(4)
    for (int row = 0; row < 20000; row++) {
        double score = 1.0 / (row + 1);

#pragma omp ordered
        printf("%8d %.20f\n", row, score);
    }
}
