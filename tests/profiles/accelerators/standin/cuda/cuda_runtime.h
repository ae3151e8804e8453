// As much as the real cudnn.h needs.
#pragma once
#include <cstddef>
#include <cstdint>
typedef struct CUstream_st* cudaStream_t;
extern "C" const char* cudaGetErrorString(int);
