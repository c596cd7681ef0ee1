"""Random data that depends on a name alone. It comes from a hash, since NumPy's streams may change with its version."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def random_bytes(seed: str, *shape: int) -> NDArray[Any]:
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(math.prod(shape)), np.uint8).reshape(shape).copy()


def random_scales(seed: str, rows: int, groups: int, shifts: tuple[int, int] = (-2, 2)) -> NDArray[Any]:
    """UE4M3 codes that vary by row and by group, yet leave products of random elements exact.

    Up to 128 groups, a row draws from the twenty multiples of 1/8 between 0.5 and 3.75 that UE4M3 has; beyond that,
    from 0.5, 1 and 2. Each row is then moved by its own number of binades within `shifts`, which costs no exactness.
    """
    choices = np.array([*range(0x30, 0x38, 2), *range(0x38, 0x48)] if groups <= 128 else [0x30, 0x38, 0x40])
    binades = shifts[0] + random_bytes(seed + "/rows", rows, 1).astype(int) % (shifts[1] - shifts[0] + 1)
    codes: NDArray[Any] = choices[random_bytes(seed, rows, groups) % len(choices)] + 8 * binades
    return codes.astype(np.uint8)
