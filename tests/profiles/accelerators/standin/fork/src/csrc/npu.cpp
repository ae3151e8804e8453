#include <string>

extern "C" const char* aclrtGetSocName();

std::string device() { return aclrtGetSocName(); }
