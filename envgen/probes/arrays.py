"""Arrays as raw little-endian files, which any framework can read with or without numpy."""

from typing import Any, Dict, Sequence


class Array:
    """The bytes of an array in row-major order, with numpy's name for their type."""

    def __init__(self, dtype: str, shape: Sequence[int], data: bytes) -> None:
        self.dtype, self.shape, self.data = dtype, tuple(shape), data

    @classmethod
    def read(cls, description: Dict[str, Any]) -> "Array":
        with open(description["file"], "rb") as stream:
            return cls(description["dtype"], description["shape"], stream.read())

    def write(self, path: str) -> Dict[str, Any]:
        with open(path, "wb") as stream:
            stream.write(self.data)
        return {"file": path, "dtype": self.dtype, "shape": list(self.shape)}

    @classmethod
    def from_numpy(cls, array: Any) -> "Array":
        return cls(array.dtype.name, array.shape, array.tobytes())

    def numpy(self) -> Any:
        import numpy

        return numpy.frombuffer(self.data, self.dtype).reshape(self.shape).copy()
