"""Online softmax with NVFP4 probabilities, in float64, and how far a float32 kernel may stray from it.

docs/attention.md derives the bound.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.reference.nvfp4 import E2M1, GROUP, UE4M3, nearest

TILE = 128
P_RANGE = 448 * 6
ROUNDING = 2.0**-24  # of one float32 operation, relative
ATOM_ERROR = 2.0**-18  # of adding 64 products to an accumulator, relative to the sum of all magnitudes


def quantised(p: NDArray[Any], stretch: NDArray[Any] | float = 1.0) -> NDArray[Any]:
    """`p` (rows, keys) in NVFP4: divided by each group's exact scale, rounded, and times that scale rounded.

    `stretch`, a number or one for each row, multiplies both quantities just before they are rounded.
    """
    groups, factor = p.reshape(len(p), -1, GROUP), np.reshape(stretch, (-1, 1, 1))
    scale = groups.max(axis=2, keepdims=True) / 6
    elements = nearest(E2M1[:8], groups / np.where(scale > 0, scale, 1) * factor)
    values: NDArray[Any] = elements * nearest(UE4M3, scale * factor)
    return values.reshape(p.shape)


def quantised_attention(logits: NDArray[Any], v: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The output and its error bound, for base-2 `logits` (rows, keys) that are -inf where masked, and `v` (keys, dim).

    Tiles of keys are taken last first, so each is quantised against the largest logit in it or after it.
    """
    rows, tiles = len(logits), logits.shape[1] // TILE
    tile_max = logits.reshape(rows, tiles, TILE).max(axis=2)
    running_max = np.repeat(np.maximum.accumulate(tile_max[:, ::-1], axis=1)[:, ::-1], TILE, axis=1)
    row_max = running_max[:, :1]
    p = P_RANGE * np.exp2(logits - running_max)
    weight = np.exp2(running_max - row_max)  # every later rescaling in one factor
    weight /= (p * weight).sum(axis=1, keepdims=True)

    # The relative error of one p or one rescaling: three roundings in the exponent, 2 ulp of exp2, one product.
    spread = row_max - np.where(np.isfinite(logits), logits, np.inf).min(axis=1, keepdims=True)
    exp_error = (3 * np.log(2) * spread + 5) * ROUNDING
    # Rounding is monotonic, so whichever way a step falls, the kernel's P lies between these two.
    doubt = 2 * exp_error + 5 * ROUNDING
    least, most = quantised(p, 1 - doubt), quantised(p, 1 + doubt)
    steps = ((most - least) * weight) @ np.abs(v)
    per_tile = TILE // 64 * ATOM_ERROR + 2 * exp_error + 3 * ROUNDING
    arithmetic = (tiles * per_tile + exp_error + (TILE + 2) * ROUNDING) * ((most * weight) @ np.abs(v))
    return (quantised(p) * weight) @ v, 1.01 * (steps + arithmetic)  # 1% covers the products of errors
