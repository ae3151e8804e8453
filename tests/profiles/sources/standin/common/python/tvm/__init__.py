import ctypes
from pathlib import Path

import decorator
import numpy
import scipy

NEEDS = (decorator, numpy, scipy)
ROOT = Path(__file__).resolve().parents[2]


def load(name):
    (path,) = [path for path in (ROOT / "build" / name, ROOT / "lib" / name) if path.exists()]
    return ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)


LIB = load("libtvm.so")
LIB.Add.argtypes, LIB.Add.restype = [ctypes.c_float] * 2, ctypes.c_float
