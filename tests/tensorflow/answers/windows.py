"""NumPy references for convolutions and poolings, in the layouts and with the strides that TensorFlow's CPU lacks."""

import itertools
from collections.abc import Sequence

import numpy as np

from question import Question


def is_channels_first(q: Question) -> bool:
    return q.attrs.get("data_format", "NHWC").startswith("NC")


def channels_last(q: Question, x: np.ndarray) -> np.ndarray:
    return np.moveaxis(x, 1, -1) if is_channels_first(q) else x


def in_own_layout(q: Question, x: np.ndarray) -> np.ndarray:
    return np.moveaxis(x, -1, 1) if is_channels_first(q) else x


def spatial(q: Question, values: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.asarray(values[2:] if is_channels_first(q) else values[1:-1])


def windows(q: Question, x: np.ndarray, window: Sequence[int], fill: float = 0) -> np.ndarray:
    """Returns the padded windows of channels-last images, with the axes [tap, batch, position..., channel]."""
    strides = spatial(q, q.attrs["strides"])
    dilations = spatial(q, q.attrs.get("dilations", [1] * x.ndim))
    sizes = np.array(x.shape[1:-1])
    reach = (np.array(window) - 1) * dilations + 1
    if q.attrs["padding"] == "EXPLICIT":
        padding = spatial(q, np.reshape(q.attrs["explicit_paddings"], (-1, 2)))
    elif q.attrs["padding"] == "SAME":
        total = np.maximum((sizes - 1) // strides * strides + reach - sizes, 0)
        padding = np.stack([total // 2, total - total // 2], axis=1)
    else:
        padding = np.zeros((len(sizes), 2), int)
    padded = np.pad(x, [(0, 0), *padding, (0, 0)], constant_values=fill)
    starts = sizes + padding.sum(axis=1) - reach + 1
    corners = [np.array(tap) * dilations for tap in np.ndindex(*window)]
    return np.stack([padded[:, *map(slice, corner, corner + starts, strides)] for corner in corners])


def by_tap(filters: np.ndarray) -> np.ndarray:
    return filters.reshape(-1, *filters.shape[-2:])


def convolution(q: Question) -> list[np.ndarray]:
    x, filters = q.inputs
    patches = windows(q, channels_last(q, x), filters.shape[:-2])
    return [in_own_layout(q, np.einsum("t...i,tio->...o", patches, by_tap(filters)))]


def depthwise_convolution(q: Question) -> list[np.ndarray]:
    x, filters = q.inputs
    y = np.einsum("t...i,tim->...im", windows(q, channels_last(q, x), filters.shape[:-2]), by_tap(filters))
    return [in_own_layout(q, y.reshape(*y.shape[:-2], -1))]


def shape_told_by(x: np.ndarray) -> tuple[int, ...]:
    """A gradient op is given either the sizes of its result or a tensor that has them."""
    return tuple(x) if x.dtype.kind == "i" else x.shape


def convolution_input_gradient(q: Question) -> list[np.ndarray]:
    told, filters, dy = q.inputs
    dy = channels_last(q, dy)
    sizes = shape_told_by(told)
    shape = (len(dy), *(spatial(q, sizes) if len(sizes) == dy.ndim else sizes), filters.shape[-2])
    count = int(np.prod(shape))
    sources = windows(q, np.arange(count).reshape(shape), filters.shape[:-2], fill=count)
    dx = np.zeros(count + 1, dy.dtype)
    np.add.at(dx, sources, np.einsum("...o,tio->t...i", dy, by_tap(filters)))
    return [in_own_layout(q, dx[:count].reshape(shape))]


def convolution_filter_gradient(q: Question) -> list[np.ndarray]:
    x, told, dy = q.inputs
    shape = shape_told_by(told)
    patches = windows(q, channels_last(q, x), shape[:-2])
    rows = channels_last(q, dy).reshape(-1, shape[-1])
    return [np.einsum("tpi,po->tio", patches.reshape(len(patches), -1, shape[-2]), rows).reshape(shape)]


def average_pool(q: Question) -> list[np.ndarray]:
    patches = windows(q, channels_last(q, q.inputs[0]), spatial(q, q.attrs["ksize"]), fill=np.nan)
    return [in_own_layout(q, np.nanmean(patches, axis=0))]


def fractional_max_pool_gradient(q: Question) -> list[np.ndarray]:
    x, _, dy, rows, columns = q.inputs
    overlap = int(q.attrs.get("overlapping", False))
    dx = np.zeros_like(x)
    for i, j in itertools.product(range(len(rows) - 1), range(len(columns) - 1)):
        window = np.s_[:, rows[i] : rows[i + 1] + overlap, columns[j] : columns[j + 1] + overlap]
        dx[window] += (x[window] == x[window].max(axis=(1, 2), keepdims=True)) * dy[:, i : i + 1, j : j + 1]
    return [dx]


def depth_to_space(q: Question) -> list[np.ndarray]:
    x = channels_last(q, q.inputs[0])
    batch, height, width, _ = x.shape
    block = q.attrs["block_size"]
    blocks = x.reshape(batch, height, width, block, block, -1).swapaxes(2, 3)
    return [in_own_layout(q, blocks.reshape(batch, height * block, width * block, -1))]
