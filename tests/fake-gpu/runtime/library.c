/* The runtime's version, its errors, and its way into the driver. */
#include <dlfcn.h>
#include <stdio.h>

#include "driver.h"
#include "errors.h"

#define VERSION 12090

SUCCEEDS(cudaGetLastError)
SUCCEEDS(cudaPeekAtLastError)

/* What fit-to-python makes every other function of the runtime do. */
int not_modelled(const char *name)
{
    fprintf(stderr, "fake-gpu: %s is not modelled\n", name);
    return NOT_SUPPORTED;
}

static int not_modelled_in_driver(void)
{
    return not_modelled("a function of the driver");
}

int cudaGetDriverEntryPoint(const char *name, void **function, uint64_t flags, int *status)
{
    *function = dlsym(RTLD_DEFAULT, name) ?: (void *)not_modelled_in_driver;
    if (status)
        *status = 0;
    return 0;
}

int cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                     uint64_t flags, int *status)
{
    return cudaGetDriverEntryPoint(name, function, flags, status);
}

const char *cudaGetErrorName(void)
{
    return "fake-gpu error";
}

const char *cudaGetErrorString(void)
{
    return cudaGetErrorName();
}

int cudaDriverGetVersion(int *version)
{
    *version = VERSION;
    return 0;
}

int cudaRuntimeGetVersion(int *version)
{
    return cudaDriverGetVersion(version);
}
