#include <tl_templates/cuda/{common.h}>
#include <cute/arch/config.hpp>
#if defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && !defined(CUTLASS_ARCH_MMA_SM120A_ENABLED)
#define CUTLASS_ARCH_MMA_SM120A_ENABLED 1
#include <tl_templates/cuda/{instruction/mma_block_scale.h}>
#undef CUTLASS_ARCH_MMA_SM120A_ENABLED
#endif
#include <tl_templates/cuda/{instruction/mma_block_scale.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 1024);
  void* sa = (void*)((char*)buf_dyn_shmem + 2048);
  void* sb = (void*)((char*)buf_dyn_shmem + 2176);
  float acc[4];
  fp4_e2_2_t a_regs_packed[16];
  float broadcast_var = 0.0f;
  *(float4*)(acc) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  for (int step = 0; step < 3; ++step) {
    __syncthreads();
    *(fp4_e2_8_t*)((fp4_e2_t*)a + ((tid.x>>3)*32 + ((((tid.x&63)>>5) + ((tid.x&7)>>2))&1)*16 + (tid.x&3)*4)) = *(fp4_e2_8_t*)(A + (bid.y*3072 + (tid.x>>3)*96 + step*32 + (tid.x&7)*4));
    *(fp4_e2_8_t*)((fp4_e2_t*)b + ((tid.x>>3)*32 + ((((tid.x&63)>>5) + ((tid.x&7)>>2))&1)*16 + (tid.x&3)*4)) = *(fp4_e2_8_t*)(B + (bid.x*3072 + (tid.x>>3)*96 + step*32 + (tid.x&7)*4));
    if (tid.x < 32) {
      ((uint*)sa)[tid.x] = SA[bid.y*96 + step*32 + tid.x];
      ((uint*)sb)[tid.x] = SB[bid.x*96 + step*32 + tid.x];
    }
    {
      fp4_e2_2_t a_block_packed[16];
      __syncthreads();
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16], &a_block_packed[0]);
      *(fp4_e2_32_t*)(a_regs_packed) = *(fp4_e2_32_t*)(a_block_packed);
    }
    {
      uint sfa_package[1];
      uint sfb_package[1];
      fp4_e2_2_t b_values_packed[8];
      sfa_package[0] = ((uint*)sa)[((tid.x&63)>>5)*16 + (tid.x&1)*8 + ((tid.x&31)>>2)];
      sfb_package[0] = ((uint*)sb)[(tid.x>>6)*8 + ((tid.x&31)>>2)];
      ptx_ldmatrix_x2(&((fp4_e2_t*)b)[(tid.x>>6)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &b_values_packed[0]);
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 0, a_regs_packed + 0/2, b_values_packed + 0/2, acc + 0, sfa_package[0], sfb_package[0], 0, 0, 0, 0);
    }
  }
  #pragma unroll for (int i = 0; i < 2; ++i) {
    *(float2*)(C + (bid.y*2048 + ((tid.x&63)>>5)*1024 + i*512 + ((tid.x&31)>>2)*64 + bid.x*32 + (tid.x>>6)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
