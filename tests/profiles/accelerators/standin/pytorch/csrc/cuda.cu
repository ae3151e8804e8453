#include <cudnn.h>

#include <string>

std::string device() { return "cuDNN " + std::to_string(cudnnGetVersion()) + ", " + cudaGetErrorString(0); }
