"""A sparse tf32 GEMM whose metadata is in bytes fetches it from the wrong rows."""

# EXPECT kernel stock: mismatch
# EXPECT kernel patched: rejected "as int16"
# LEADS kernel: T.gemm_sp(

import numpy as np
import tilelang.language as T

K = 32
PASS_CONFIGS = {"tl.disable_tma_lower": True}


@T.prim_func
def kernel(
    A: T.Tensor((32, K // 2), T.float32),
    Meta: T.Tensor((32, K // 4), T.int8),
    B: T.Tensor((K, 32), T.float32),
    C: T.Tensor((32, 32), T.float32),
):
    with T.Kernel(1, threads=32):
        meta = T.alloc_shared((32, K // 4), T.int8)
        a, b = T.alloc_shared((32, K // 2), T.float32), T.alloc_shared((K, 32), T.float32)
        acc = T.alloc_fragment((32, 32), T.float32)
        T.copy(Meta, meta)
        T.copy(A, a)
        T.copy(B, b)
        T.clear(acc)
        T.gemm_sp(a, meta, b, acc)
        T.copy(acc, C)


def inputs():
    rng = np.random.default_rng(0)
    nibbles = rng.choice(np.array([0b0100, 0b1110], np.uint8), (32, K // 2))  # the first of each pair, or the second
    return {
        "A": rng.integers(-3, 4, (32, K // 2)).astype(np.float32),
        "Meta": (nibbles[:, ::2] | nibbles[:, 1::2] << 4).view(np.int8),
        "B": rng.integers(-3, 4, (K, 32)).astype(np.float32),
    }


def reference(inputs):
    second = np.unpackbits(inputs["Meta"].view(np.uint8), axis=1, bitorder="little")[:, 1::4]
    return {"C": np.einsum("mk,mkn->mn", inputs["A"], inputs["B"][2 * np.arange(K // 2) + second])}
