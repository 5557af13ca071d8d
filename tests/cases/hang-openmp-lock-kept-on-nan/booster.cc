#include <omp.h>

#include <cmath>
#include <cstdio>
#include <vector>

omp_lock_t total_lock;

__attribute__((noinline)) static double merge_gradients(const std::vector<double> &gradients)
{
    double total = 0;
#pragma omp parallel for num_threads(4) schedule(static)
    for (size_t row = 0; row < gradients.size(); row++) {
        omp_set_lock(&total_lock);
        if (std::isnan(gradients[row]))
            continue;
        total += gradients[row];
        omp_unset_lock(&total_lock);
    }
    return total;
}

int main()
{
    std::vector<double> gradients(4000, 0.5);

    omp_init_lock(&total_lock);
    merge_gradients(gradients);
    gradients[2500] = NAN;
    std::puts("READY");
    std::fflush(stdout);
    std::printf("%f\n", merge_gradients(gradients));
}
