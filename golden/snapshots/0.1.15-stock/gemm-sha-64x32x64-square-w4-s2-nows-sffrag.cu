#include <tl_templates/cuda/{instruction/mma_block_scale.h, copy.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(128, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 4096);
  float acc[16];
  uint sa_regs[2];
  uint sb_regs[2];
  #pragma unroll for (int i = 0; i < 4; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  cp_async_gs<16>(&((fp4_e2_t*)a)[(tid.x>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &A[bid.y*10240 + (tid.x>>1)*160 + (tid.x&1)*16]);
  cp_async_gs<8>(&((fp4_e2_t*)b)[(tid.x>>2)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16 + (tid.x&1)*8], &B[bid.x*5120 + (tid.x>>2)*160 + (tid.x&3)*8]);
  cp_async_commit();
  for (int step = 0; step < 4; ++step) {
    __syncthreads();
    cp_async_gs<16>(&((fp4_e2_t*)a)[((step + 1)&1)*2048 + (tid.x>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &A[bid.y*10240 + (tid.x>>1)*160 + step*32 + (tid.x&1)*16 + 32]);
    cp_async_gs<8>(&((fp4_e2_t*)b)[((step + 1)&1)*1024 + (tid.x>>2)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16 + (tid.x&1)*8], &B[bid.x*5120 + (tid.x>>2)*160 + step*32 + (tid.x&3)*8 + 32]);
    cp_async_commit();
    #pragma unroll for (int i = 0; i < 2; ++i) {
      sa_regs[i] = SA[bid.y*320 + ((tid.x&63)>>5)*160 + i*80 + (tid.x&1)*40 + ((tid.x&31)>>2)*5 + step];
    }
    #pragma unroll for (int i = 0; i < 2; ++i) {
      sb_regs[i] = SB[bid.x*160 + (tid.x>>6)*80 + i*40 + ((tid.x&31)>>2)*5 + step];
    }
    cp_async_wait<1>();
    __syncthreads();
    {
      fp4_e2_2_t A_local_packed[32];
      fp4_e2_2_t B_local_packed[16];
      #pragma unroll for (int i = 0; i < 2; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[(step&1)*2048 + ((tid.x&63)>>5)*1024 + i*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16], &A_local_packed[i*16]);
      }
      ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*1024 + (tid.x>>6)*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[0]);
      for (int i = 0; i < 2; ++i) {
        mma<kMxf4nvf4, 4, kUE4M3>(acc + i*8, A_local_packed + i*32/2, B_local_packed + 0/2, acc + i*8, sa_regs[i], sb_regs[0], 0, 0, 0, 0);
        mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*8 + 4), A_local_packed + i*32/2, B_local_packed + 16/2, acc + (i*8 + 4), sa_regs[i], sb_regs[1], 0, 0, 0, 0);
      }
    }
  }
  #pragma unroll for (int i = 0; i < 2; ++i) {
    sa_regs[i] = SA[bid.y*320 + ((tid.x&63)>>5)*160 + i*80 + (tid.x&1)*40 + ((tid.x&31)>>2)*5 + 4];
  }
  #pragma unroll for (int i = 0; i < 2; ++i) {
    sb_regs[i] = SB[bid.x*160 + (tid.x>>6)*80 + i*40 + ((tid.x&31)>>2)*5 + 4];
  }
  cp_async_wait<0>();
  __syncthreads();
  {
    fp4_e2_2_t A_local_packed[32];
    fp4_e2_2_t B_local_packed[16];
    #pragma unroll for (int i = 0; i < 2; ++i) {
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*1024 + i*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16], &A_local_packed[i*16]);
    }
    ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[0]);
    for (int i = 0; i < 2; ++i) {
      mma<kMxf4nvf4, 4, kUE4M3>(acc + i*8, A_local_packed + i*32/2, B_local_packed + 0/2, acc + i*8, sa_regs[i], sb_regs[0], 0, 0, 0, 0);
      mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*8 + 4), A_local_packed + i*32/2, B_local_packed + 16/2, acc + (i*8 + 4), sa_regs[i], sb_regs[1], 0, 0, 0, 0);
    }
  }
  #pragma unroll for (int i = 0; i < 8; ++i) {
    *(float2*)(C + (bid.y*4096 + ((tid.x&63)>>5)*2048 + (i>>2)*1024 + (i&1)*512 + ((tid.x&31)>>2)*64 + bid.x*32 + (tid.x>>6)*16 + ((i&3)>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
