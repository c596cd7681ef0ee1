# The conversion to float16 rounds as it is.
# PASS: codegen
# UNCHANGED
import tilelang.language as T


@T.prim_func
def kernel(X: T.Tensor((32,), T.int32), Y: T.Tensor((32,), T.float16)):
    with T.Kernel(1, threads=32):
        T.copy(X, Y)
