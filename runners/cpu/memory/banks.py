"""Shared-memory bank conflicts: the wavefronts of an access beyond the fewest that its size needs."""

import functools

import numpy as np

from runners.cpu.values import LANES, Array

_BANKS = 32


def conflicts(addresses: Array, active: Array | None, size: int, matrix: bool = False) -> int:
    """For one instruction. `addresses` and `active` are (warps, 32); a matrix access gives one row a lane."""
    words = addresses.astype(np.int32) >> 2
    # Moving all of a warp's addresses together changes nothing, so an unrolled loop has few patterns.
    words = words - words[:, :1] if active is None else np.where(active, words, _ABSENT)
    return _count(words.tobytes(), max(size // 4, 1), matrix)


_ABSENT = np.int32(1 << 30)


@functools.lru_cache(maxsize=128)
def _count(pattern: bytes, width: int, matrix: bool) -> int:
    words = np.frombuffer(pattern, np.int32).reshape(-1, LANES)
    if width == 1 or matrix:
        return _extra_wavefronts(words.reshape(-1, LANES // width))
    # A wide access is served half or a quarter of a warp at a time, or twice that if neighbours share addresses.
    paired = np.zeros(len(words), bool)
    for distance in (1, 2):
        other = words[:, np.arange(LANES) ^ distance]
        paired |= ((words == other) | (words == _ABSENT) | (other == _ABSENT)).all(axis=1)
    alone, together = words[~paired].reshape(-1, LANES // width), words[paired].reshape(-1, 2 * LANES // width)
    return _extra_wavefronts(alone) + _extra_wavefronts(together)


def _extra_wavefronts(phases: Array) -> int:
    """Each row is served together. A bank gives one word a wavefront, to any number of lanes."""
    phases = np.sort(phases, axis=1)
    distinct = phases != _ABSENT
    distinct[:, 1:] &= phases[:, 1:] != phases[:, :-1]
    banks = (np.arange(len(phases))[:, None] * _BANKS + phases % _BANKS)[distinct]
    wavefronts = np.bincount(banks, minlength=len(phases) * _BANKS).reshape(-1, _BANKS).max(axis=1)
    return int(np.maximum(wavefronts - 1, 0).sum())
