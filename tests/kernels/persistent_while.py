"""A persistent GEMM whose outer loop is a while."""

# EXPECT kernel stock: race
# EXPECT kernel patched: clean
# LEADS kernel: T.copy(S[t * 64, 0], s)

import numpy as np
import tilelang.language as T


@T.prim_func
def kernel(
    A: T.Tensor((192, 320), T.float16),
    B: T.Tensor((32, 320), T.float16),
    S: T.Tensor((192, 32), T.float32),
    C: T.Tensor((192, 32), T.float32),
    count: T.int32,
):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((32, 64), T.float16)
        s = T.alloc_shared((64, 32), T.float32)
        acc = T.alloc_fragment((64, 32), T.float32)
        t = T.alloc_var(T.int32, 0)
        while t < count:
            T.copy(S[t * 64, 0], s)
            T.clear(acc)
            for step in T.Pipelined(5, num_stages=2):
                T.copy(A[t * 64, step * 64], a)
                T.copy(B[0, step * 64], b)
                T.gemm(a, b, acc, transpose_B=True)
            for i, j in T.Parallel(64, 32):
                acc[i, j] += s[63 - i, j]
            T.copy(acc, C[t * 64, 0])
            t += 1


def inputs():
    r = np.random.default_rng(0)
    return {
        "A": r.integers(-2, 3, (192, 320)).astype(np.float16),
        "B": r.integers(-2, 3, (32, 320)).astype(np.float16),
        "S": r.integers(-2, 3, (192, 32)).astype(np.float32),
        "count": 3,
    }


def reference(i):
    A, B, S = i["A"].astype(np.float32), i["B"].astype(np.float32), i["S"]
    return {"C": A @ B.T + S.reshape(3, 64, 32)[:, ::-1].reshape(192, 32)}
