#pragma once
#include <string>

std::string KernelName(const std::string& op);
