// Uses the driver, the runtime and NVRTC, so that all three are linked.
#include <cuda.h>
#include <cuda_runtime.h>
#include <nvrtc.h>

extern "C" int Devices() {
  int count = 0;
  return cuInit(0) == CUDA_SUCCESS && cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

extern "C" int NvrtcMajor() {
  int first = 0, second = 0;
  nvrtcVersion(&first, &second);
  return first;
}
