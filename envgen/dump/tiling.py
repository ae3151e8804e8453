"""Ascend's tiled storage formats, as maps from a logical index to a stored one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import msgspec

from envgen.dump.storage import divide_up, row_major, strided
from envgen.dump.tensors import Axis, Shape

# Formats whose stored shape is their logical one.
PLAIN = frozenset(
    ("NCHW", "NHWC", "ND", "CHWN", "HWCN", "MD", "NDHWC", "NCDHW", "DHWCN", "DHWNC", "CN", "NC", "NCL", "FILTER_HWCK")
)
_IMAGE_ORDERS = ("NCHW", "NHWC", "HWCN", "CHWN")
# Which of the four axes a tensor of lower rank may have kept.
_ORDERS_BY_RANK = {0: ("",), 1: ("C",), 2: ("NC", "CH", "CN"), 3: ("CHW", "HWC", "NCH"), 4: _IMAGE_ORDERS}

Axes = tuple[Axis, ...]


class Layout(msgspec.Struct, frozen=True):
    """How to read a stored tensor as a logical one."""

    shape: Shape
    axes: Axes | None
    note: str = ""


class UnknownLayout(Exception):
    """Why a stored tensor cannot be put in logical order."""


def logical_layout(format: str, stored: Shape, original: Shape | None, original_format: str | None) -> Layout:
    """The layout of a tensor with shape `stored` in `format`, whose shape was `original` before compiling."""
    if format in PLAIN:
        return _plain(format, stored, original, original_format)
    if format not in ("NC1HWC0", "FRACTAL_Z", "FRACTAL_NZ"):
        raise UnknownLayout(f"format {format} is not one that envgen converts")
    if original is None:
        raise UnknownLayout(f"format {format} cannot be converted, since the dump gives no original shape")
    if format == "FRACTAL_NZ":
        nz_axes = _fractal_nz(stored, original)
        fits = {"ND": nz_axes} if nz_axes else {}
    else:
        convert = _nc1hwc0 if format == "NC1HWC0" else _fractal_z
        fits = dict(_orders(convert, stored, original, original_format))
    if not fits:
        raise UnknownLayout(f"shape {stored} is not the original shape {original} in format {format}")
    (order, axes), *others = fits.items()
    # Orders that differ only in axes of length one give the same values.
    readings = {tuple(axis for axis in option if axis.size > 1) for option in fits.values()}
    note = ""
    if len(readings) > 1:
        other_order, _ = others[0]
        note = f"read as {order}; the dump does not rule out {other_order}"
    return Layout(original, axes, note)


def _plain(format: str, stored: Shape, original: Shape | None, original_format: str | None) -> Layout:
    """The layout of a format with no tiles. The compiler may have reordered an image, as from NCHW to NHWC."""
    if len(stored) == 4 and format in _IMAGE_ORDERS and original_format in _IMAGE_ORDERS:
        order = [format.index(letter) for letter in original_format]
        if tuple(stored[axis] for axis in order) == original:
            return Layout(original, strided(original, [row_major(stored)[axis] for axis in order]))
    return Layout(stored, None)


def _orders(
    convert: Callable[[Shape, int, int, int, int], Axes | None], stored: Shape, original: Shape, declared: str | None
) -> Iterator[tuple[str, Axes]]:
    """Each order of the original axes that explains the stored shape; only the declared one, if that does."""
    orders = _ORDERS_BY_RANK.get(len(original), ())
    for order in sorted(orders, key=lambda order: order != declared):
        sizes = dict(zip(order, original, strict=True))
        n, c, h, w = (sizes.get(letter, 1) for letter in "NCHW")
        if axes := convert(stored, n, c, h, w):
            yield order, tuple(axes["NCHW".index(letter)] for letter in order or "N")
            if order == declared:
                return


def _nc1hwc0(stored: Shape, n: int, c: int, h: int, w: int) -> Axes | None:
    """The axes N, C, H and W of images whose channels are stored in tiles of C0. None if the shapes do not agree."""
    if len(stored) != 5:
        return None
    c0 = stored[4]
    if not c0 or stored != (n, divide_up(c, c0), h, w, c0):
        return None
    step = row_major(stored)
    return Axis(n, step[0]), Axis(c, step[1], c0, 1), Axis(h, step[2]), Axis(w, step[3])


def _fractal_z(stored: Shape, n: int, c: int, h: int, w: int) -> Axes | None:
    """The same for filters, which are stored as (C1 * H * W, N1, N0, C0)."""
    if len(stored) != 4:
        return None
    n0, c0 = stored[2:]
    if not n0 or not c0 or stored != (divide_up(c, c0) * h * w, divide_up(n, n0), n0, c0):
        return None
    plane = row_major(stored)[0]
    return Axis(n, c0), Axis(c, h * w * plane, c0, 1), Axis(h, w * plane), Axis(w, plane)


def _fractal_nz(stored: Shape, original: Shape) -> Axes | None:
    """The batch, row and column axes of M by N matrices, which are stored as (…, N1, M1, M0, N0)."""
    if len(stored) < 4:
        return None
    *stored_batch, n1, m1, m0, n0 = stored
    *batch, m, n = (1,) * (2 - len(original)) + original  # a vector is a matrix of one row
    if not m0 or not n0 or math.prod(stored_batch) != math.prod(batch):
        return None
    if (n1, m1) != (divide_up(n, n0), divide_up(m, m0)):
        return None
    tile_column = m1 * m0 * n0
    return Axis(math.prod(batch), n1 * tile_column), Axis(m, n0), Axis(n, tile_column, n0, 1)
