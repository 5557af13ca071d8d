#include <omp.h>

enum {
    SHARDS = 3
};

double boost_one_round(double (*objective)(int))
{
    double loss = 0;

    omp_set_dynamic(0);
#pragma omp parallel for num_threads(SHARDS) schedule(static, 1) reduction(+ : loss)
    for (int shard = 0; shard < SHARDS; shard++)
        loss += shard == 0 ? 1.0 : objective(shard);
    return loss / SHARDS;
}
