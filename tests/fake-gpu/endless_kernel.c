/* Waits for a kernel that does not end. It serves tests that cannot ask for PyTorch. */
#include "driver.h"

int cudaStreamSynchronize(struct stream *stream);

int main(void)
{
    driver.queue_kernel(NULL, UINT64_MAX / 2);
    return cudaStreamSynchronize(NULL);
}
