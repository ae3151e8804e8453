import ctypes

import tvm

twice = (tvm.LIB if hasattr(tvm.LIB, "Twice") else tvm.load("libtvm_topi.so")).Twice
twice.argtypes, twice.restype = [ctypes.c_float], ctypes.c_float
