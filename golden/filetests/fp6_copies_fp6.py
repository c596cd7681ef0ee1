# The copy of an FP6 tile is kept from TMA.
# PASS: tma-copies
# SHOW: (disable_tma)
import tilelang.language as T


@T.prim_func
def kernel(A: T.Tensor((64, 128), "float6_e2m3fn")):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 128), "float6_e2m3fn")
        T.copy(a, A)


# CHECK: begin
# CHECK-NEXT: disable_tma
# CHECK-NEXT: end
