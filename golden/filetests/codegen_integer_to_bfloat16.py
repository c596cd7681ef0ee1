# An integer goes through float32, from which bfloat16 is rounded and not truncated.
# PASS: codegen
import tilelang.language as T


@T.prim_func
def kernel(X: T.Tensor((32,), T.int32), Y: T.Tensor((32,), T.bfloat16)):
    with T.Kernel(1, threads=32):
        T.copy(X, Y)


# CHECK: T.Cast("bfloat16", T.Cast("float32",
