#include "names.h"

std::string KernelName(const std::string& op) { return "kernel_" + op; }
