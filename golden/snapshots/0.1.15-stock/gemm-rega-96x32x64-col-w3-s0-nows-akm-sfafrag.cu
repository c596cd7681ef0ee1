#include <tl_templates/cuda/{instruction/mma_block_scale.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(96, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 3072);
  void* sb = (void*)((char*)buf_dyn_shmem + 4096);
  float acc[32];
  uint sa_regs[2];
  fp4_e2_2_t a_regs_packed[32];
  #pragma unroll for (int i = 0; i < 8; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  for (int step = 0; step < 3; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 2; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)a + (i*1536 + tid.x*16)) = *(fp4_e2_32_t*)(A + (step*6144 + i*3072 + tid.x/3*96 + bid.y*48 + tid.x%3*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 11; ++i) {
      if (i*3 + (tid.x>>5) < 32) {
        *(fp4_e2_2_t*)((fp4_e2_t*)b + (i*96 + (tid.x>>5)*32 + ((((tid.x&31)>>4) + (((i*3 + (tid.x>>5))&7)>>2))&1)*16 + (tid.x&15))) = *(fp4_e2_2_t*)(B + (bid.x*3072 + i*288 + (tid.x>>5)*96 + step*32 + (tid.x&31)));
      }
    }
    #pragma unroll for (int i = 0; i < 2; ++i) {
      sa_regs[i] = SA[bid.y*288 + (tid.x>>5)*96 + i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + step];
    }
    if (tid.x < 32) {
      ((uint*)sb)[tid.x] = SB[bid.x*96 + tid.x*3 + step];
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 64; ++i) {
      tl_fp4_packed_store(a_regs_packed, i, tl_fp4_packed_load((fp4_e2_2_t*)a, ((i&31)>>4)*3072 + (tid.x&3)*768 + (i&7)*96 + (tid.x>>5)*32 + (i>>5)*16 + ((i&15)>>3)*8 + ((tid.x&31)>>2)));
    }
    {
      fp4_e2_2_t B_local_packed[32];
      #pragma unroll for (int i = 0; i < 2; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[i*16]);
      }
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 2; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8), a_regs_packed + i*32/2, B_local_packed + j*32/2, acc + (i*16 + j*8), sa_regs[i], ((uint*)sb)[j*16 + ((tid.x&31)>>2)], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8 + 4), a_regs_packed + i*32/2, B_local_packed + (j*32 + 16)/2, acc + (i*16 + j*8 + 4), sa_regs[i], ((uint*)sb)[j*16 + ((tid.x&31)>>2) + 8], 0, 0, 0, 0);
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 16; ++i) {
    *(float2*)(C + (bid.y*6144 + (tid.x>>5)*2048 + (i>>3)*1024 + (i&1)*512 + ((tid.x&31)>>2)*64 + bid.x*32 + ((i&7)>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
