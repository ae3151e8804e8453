"""Arrays as raw little-endian files, which any framework can read with or without numpy."""

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401


class Array:
    """The bytes of an array in row-major order, with numpy's name for their type."""

    def __init__(self, dtype, shape, data):
        # type: (str, Sequence[int], bytes) -> None
        self.dtype = str(dtype)  # on Python 2, JSON gives unicode
        self.shape = tuple(int(size) for size in shape)
        self.data = data

    @classmethod
    def read(cls, description):
        # type: (dict[str, Any]) -> Array
        with open(description["file"], "rb") as stream:
            return cls(description["dtype"], description["shape"], stream.read())

    def write(self, path):
        # type: (str) -> dict[str, Any]
        with open(path, "wb") as stream:
            stream.write(self.data)
        return {"file": path, "dtype": self.dtype, "shape": list(self.shape)}

    @classmethod
    def from_numpy(cls, array):
        # type: (Any) -> Array
        return cls(array.dtype.name, array.shape, array.tobytes())

    def numpy(self, dtype=None):
        # type: (Any) -> Any
        """A copy. `dtype` is a framework's own numpy type, for bfloat16."""
        import numpy

        dtype = self.dtype if dtype is None else dtype
        if not self.data:  # which old versions of frombuffer refuse
            return numpy.zeros(0, dtype).reshape(self.shape)
        return numpy.frombuffer(self.data, dtype).reshape(self.shape).copy()
