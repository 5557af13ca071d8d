/* libnvidia-ml.so.1: GPUs with no link between them. A handle is the index plus one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define NOT_SUPPORTED 3
#define NO_PEER_ACCESS 1
#define LACKS(name)                                                                                \
    int name(void)                                                                                 \
    {                                                                                              \
        return NOT_SUPPORTED;                                                                      \
    }

/* nvmlPciInfo_t */
struct pci_info {
    char short_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char id[32];
};

SUCCEEDS(nvmlInit)
SUCCEEDS(nvmlInit_v2)
SUCCEEDS(nvmlShutdown)

LACKS(nvmlDeviceGetNvLinkState)
LACKS(nvmlDeviceGetNvLinkCapability)
LACKS(nvmlDeviceGetNvLinkRemotePciInfo)
LACKS(nvmlDeviceGetNvLinkRemotePciInfo_v2)
LACKS(nvmlDeviceGetFieldValues)
LACKS(nvmlDeviceGetPcieLinkMaxSpeed)
LACKS(nvmlDeviceGetGpuFabricInfoV)
LACKS(nvmlDeviceGetMemoryErrorCounter)
LACKS(nvmlDeviceGetNvLinkRemoteDeviceType)
LACKS(nvmlDeviceGetPciInfoExt)
LACKS(nvmlDeviceGetPlatformInfo)
LACKS(nvmlSystemGetConfComputeSettings)
LACKS(nvmlSystemGetConfComputeState)
LACKS(nvmlSystemGetCudaDriverVersion_v2)

const char *nvmlErrorString(void)
{
    return "fake-gpu error";
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    snprintf(text, size, "575.0");
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = driver.device_count();
    return 0;
}

int nvmlDeviceGetHandleByIndex(unsigned index, long *handle)
{
    *handle = index + 1;
    return 0;
}

int nvmlDeviceGetHandleByPciBusId(const char *id, long *handle)
{
    *handle = strtol(strchr(id, ':') + 1, NULL, 16) - FIRST_PCI_BUS + 1;
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *id, long *handle)
{
    return nvmlDeviceGetHandleByPciBusId(id, handle);
}

int nvmlDeviceGetComputeRunningProcesses(long handle, unsigned *count)
{
    *count = 0;
    return 0;
}

int nvmlDeviceGetIndex(long handle, unsigned *index)
{
    *index = handle - 1;
    return 0;
}

int nvmlDeviceGetName(long handle, char *name, unsigned size)
{
    snprintf(name, size, "Fake GPU");
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(long handle, int *major, int *minor)
{
    *major = 8;
    *minor = 0;
    return 0;
}

int nvmlDeviceGetP2PStatus(long handle, long other, int kind, int *status)
{
    *status = NO_PEER_ACCESS;
    return 0;
}

int nvmlDeviceGetCurrPcieLinkGeneration(long handle, unsigned *generation)
{
    *generation = 4;
    return 0;
}

int nvmlDeviceGetCurrPcieLinkWidth(long handle, unsigned *width)
{
    *width = 16;
    return 0;
}

int nvmlDeviceGetPciInfo_v3(long handle, struct pci_info *info)
{
    const uint8_t bus = FIRST_PCI_BUS + handle - 1;
    *info = (struct pci_info){.bus = bus};
    snprintf(info->short_id, sizeof(info->short_id), "0000:%02x:00.0", bus);
    snprintf(info->id, sizeof(info->id), "00000000:%02x:00.0", bus);
    return 0;
}
