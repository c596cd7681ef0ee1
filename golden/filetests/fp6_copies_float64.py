# The copy of a float64 tile may use TMA.
# PASS: tma-copies
# UNCHANGED
import tilelang.language as T


@T.prim_func
def kernel(A: T.Tensor((64, 16), "float64")):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 16), "float64")
        T.copy(A, a)
