/* Choosing a device, and asking about it. */
#include "devices.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

/* CUDA 12's cudaDeviceProp. */
struct properties {
    char name[256], uuid[16], luid[16];
    size_t memory;
    int numbers[184];
};

#define PCI_BUS_OFFSET 584

static __thread int device;

SUCCEEDS(cudaDeviceSetLimit)

int cudaGetDeviceCount(int *count)
{
    *count = driver.device_count();
    return 0;
}

int cudaGetDevice(int *ordinal)
{
    *ordinal = device;
    return 0;
}

int cudaSetDevice(int ordinal)
{
    device = ordinal;
    driver.make_context(device);
    return 0;
}

int cudaDeviceGetAttribute(int *value, int which)
{
    *value = driver.attribute(which);
    return 0;
}

int cudaDeviceCanAccessPeer(int *can)
{
    *can = 0;
    return 0;
}

int cudaDeviceGetPCIBusId(char *id, int size, int ordinal)
{
    snprintf(id, size, "0000:%02x:00.0", FIRST_PCI_BUS + ordinal);
    return 0;
}

int cudaDeviceGetByPCIBusId(int *ordinal, const char *id)
{
    *ordinal = strtol(strchr(id, ':') + 1, NULL, 16) - FIRST_PCI_BUS;
    return 0;
}

int cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    *least = 0;
    *greatest = -3;
    return 0;
}

static int *number_at(struct properties *properties, size_t offset)
{
    return &properties->numbers[(offset - offsetof(struct properties, numbers)) / sizeof(int)];
}

int cudaGetDeviceProperties_v2(struct properties *properties, int ordinal)
{
    /* Each is an offset and a value. */
    static const int numbers[][2] = {
        {296, 49152},                               /* shared memory of a block */
        {304, 65536},                               /* registers of a block */
        {308, 32},                                  /* threads of a warp */
        {320, 1024},                                /* threads of a block */
        {324, 1024},    {328, 1024},  {332, 64},    /* a block's shape */
        {336, INT_MAX}, {340, 65535}, {344, 65535}, /* a grid's shape */
        {360, 8},                                   /* major capability */
        {388, 108},                                 /* processors */
        {604, 1},                                   /* unified addresses */
        {624, 2048},                                /* threads of a processor */
        {640, 167936},                              /* its shared memory */
        {648, 65536},                               /* its registers */
        {696, 166912},                              /* shared memory that a block can ask for */
        {712, 32},                                  /* blocks of a processor */
    };
    *properties = (struct properties){"Fake GPU", .memory = DEVICE_MEMORY};
    memset(properties->uuid, ordinal + 1, sizeof(properties->uuid));
    *number_at(properties, PCI_BUS_OFFSET) = FIRST_PCI_BUS + ordinal;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *number_at(properties, numbers[i][0]) = numbers[i][1];
    return 0;
}
