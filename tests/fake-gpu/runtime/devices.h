#pragma once

#define DEVICE_MEMORY (16ULL << 30)

int cudaGetDevice(int *ordinal);
