/* Sits before cuBLAS and cuBLASLt. A product is a kernel that computes nothing. */
#include <stdlib.h>

#include "driver.h"

#define NO_MEMORY 3

struct handle {
    struct stream *stream;
};

/* cublasLtMatmulHeuristicResult_t */
struct algorithm {
    uint64_t words[12];
};

#define MULTIPLIES(name)                                                                           \
    int name(const struct handle *handle)                                                          \
    {                                                                                              \
        driver.queue_kernel(handle->stream, 0);                                                    \
        return 0;                                                                                  \
    }

MULTIPLIES(cublasSgemm_v2)
MULTIPLIES(cublasSgemv_v2)
MULTIPLIES(cublasSgemmEx)
MULTIPLIES(cublasSgemmStridedBatched)
MULTIPLIES(cublasGemmEx)
MULTIPLIES(cublasGemmStridedBatchedEx)

SUCCEEDS(cublasSetWorkspace_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasLtMatmulDescCreate)
SUCCEEDS(cublasLtMatmulDescSetAttribute)
SUCCEEDS(cublasLtMatmulDescDestroy)
SUCCEEDS(cublasLtMatmulPreferenceCreate)
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
SUCCEEDS(cublasLtMatmulPreferenceDestroy)
SUCCEEDS(cublasLtMatrixLayoutCreate)
SUCCEEDS(cublasLtMatrixLayoutSetAttribute)
SUCCEEDS(cublasLtMatrixLayoutDestroy)

int cublasCreate_v2(struct handle **handle)
{
    *handle = calloc(1, sizeof(**handle));
    return *handle ? 0 : NO_MEMORY;
}

int cublasDestroy_v2(struct handle *handle)
{
    free(handle);
    return 0;
}

int cublasSetStream_v2(struct handle *handle, struct stream *stream)
{
    handle->stream = stream;
    return 0;
}

int cublasGetMathMode(const struct handle *handle, int *mode)
{
    *mode = 0;
    return 0;
}

int cublasLtMatmulAlgoGetHeuristic(void *handle, void *product, void *a_layout, void *b_layout,
                                   void *c_layout, void *d_layout, void *preference, int wanted,
                                   struct algorithm *algorithms, int *count)
{
    *algorithms = (struct algorithm){0};
    *count = 1;
    return 0;
}

int cublasLtMatmul(void *handle, void *product, void *alpha, void *a, void *a_layout, void *b,
                   void *b_layout, void *beta, void *c, void *c_layout, void *d, void *d_layout,
                   void *algorithm, void *workspace, size_t workspace_bytes, struct stream *stream)
{
    driver.queue_kernel(stream, 0);
    return 0;
}
