/* Kernels compute nothing. Only that of torch.cuda._sleep() takes time. */
#include <string.h>

#include "driver.h"

#define CYCLES_A_NANOSECOND 2

struct shape {
    unsigned x, y, z;
};

struct launch {
    struct shape grid, block;
    size_t shared;
    struct stream *stream;
};

/* CUDA 12's cudaFuncAttributes. */
struct kernel_attributes {
    size_t memory_sizes[3];
    int most_threads, others[29];
};

static __thread struct launch pushed;
static const void *sleep_kernel;

SUCCEEDS(__cudaRegisterFatBinaryEnd)
SUCCEEDS(__cudaUnregisterFatBinary)
SUCCEEDS(__cudaRegisterVar)
SUCCEEDS(cudaFuncSetAttribute)

void *__cudaRegisterFatBinary(void *binary)
{
    return binary;
}

void __cudaRegisterFunction(void *binary, const void *function, const char *name)
{
    if (strstr(name, "11spin_kernel"))
        sleep_kernel = function;
}

int cudaFuncGetAttributes(struct kernel_attributes *attributes)
{
    *attributes = (struct kernel_attributes){.most_threads = 1024};
    return 0;
}

int cudaGetFuncBySymbol(void **function, void *symbol)
{
    *function = symbol;
    return 0;
}

int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks)
{
    *blocks = 2;
    return 0;
}

int __cudaPushCallConfiguration(struct shape grid, struct shape block, size_t shared,
                                struct stream *stream)
{
    pushed = (struct launch){grid, block, shared, stream};
    return 0;
}

int __cudaPopCallConfiguration(struct shape *grid, struct shape *block, size_t *shared,
                               struct stream **stream)
{
    *grid = pushed.grid;
    *block = pushed.block;
    *shared = pushed.shared;
    *stream = pushed.stream;
    return 0;
}

int cudaLaunchKernel(const void *function, struct shape grid, struct shape block,
                     uint64_t **arguments, size_t shared, struct stream *stream)
{
    driver.queue_kernel(stream, function == sleep_kernel ? *arguments[0] / CYCLES_A_NANOSECOND : 0);
    return 0;
}

int cudaLaunchKernelExC(const struct launch *launch)
{
    driver.queue_kernel(launch->stream, 0);
    return 0;
}
