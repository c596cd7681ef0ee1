"""A tile stored over the end of 250 floats, which is no multiple of 16 bytes."""

# EXPECT kernel stock: out-of-bounds
# EXPECT kernel patched: clean
# LEADS kernel: T.copy(s, B[

import tilelang.language as T


@T.prim_func
def kernel(A: T.Tensor((250,), T.float32), B: T.Tensor((250,), T.float32)):
    with T.Kernel(4, threads=64) as b:
        s = T.alloc_shared((64,), T.float32)
        T.copy(A[b * 64], s)
        T.copy(s, B[b * 64])
