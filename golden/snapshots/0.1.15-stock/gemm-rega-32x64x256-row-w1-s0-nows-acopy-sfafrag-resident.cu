#include <tl_templates/cuda/{instruction/mma_block_scale.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(32, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* sb = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 3072);
  void* a = (void*)((char*)buf_dyn_shmem + 11264);
  uint sa_regs[24];
  float acc[64];
  fp4_e2_2_t a_regs_packed[128];
  #pragma unroll for (int i = 0; i < 6; ++i) {
    *(uint4*)(sa_regs + i*4) = *(uint4*)(SA + (bid.y*384 + i/3*192 + (tid.x&1)*96 + (tid.x>>2)*12 + i%3*4));
  }
  #pragma unroll for (int i = 0; i < 6; ++i) {
    *(uint4*)((uint*)sb + (i*128 + tid.x*4)) = *(uint4*)(SB + (bid.x*768 + i*128 + tid.x*4));
  }
  #pragma unroll for (int i = 0; i < 16; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  for (int step = 0; step < 3; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 8; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)a + (i*512 + tid.x*16)) = *(fp4_e2_32_t*)(A + (bid.y*12288 + i*1536 + (tid.x>>3)*384 + step*128 + (tid.x&7)*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 16; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)b + (i*512 + (tid.x>>3)*128 + ((((tid.x&7)>>2) + (i&1))&1)*64 + (((tid.x>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16)) = *(fp4_e2_32_t*)(B + (bid.x*24576 + i*1536 + (tid.x>>3)*384 + step*128 + (tid.x&7)*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 32; ++i) {
      *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)((fp4_e2_t*)a + (((i&7)>>2)*2048 + (i&1)*1024 + (tid.x>>2)*128 + (i>>3)*32 + ((i&3)>>1)*16 + (tid.x&3)*4));
    }
    {
      fp4_e2_2_t B_local_packed[64];
      for (int ki = 0; ki < 4; ++ki) {
        #pragma unroll for (int i = 0; i < 4; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[i*2048 + (tid.x>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + (ki>>1))&1)*64 + ((((tid.x&3)>>1) + (ki&1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[i*16]);
        }
        for (int i = 0; i < 2; ++i) {
          for (int j = 0; j < 4; ++j) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + j*8), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + j*32/2, acc + (i*32 + j*8), sa_regs[i*12 + step*4 + ki], ((uint*)sb)[j*192 + (tid.x>>2)*12 + step*4 + ki], 0, 0, 0, 0);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + j*8 + 4), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + (j*32 + 16)/2, acc + (i*32 + j*8 + 4), sa_regs[i*12 + step*4 + ki], ((uint*)sb)[j*192 + (tid.x>>2)*12 + step*4 + ki + 96], 0, 0, 0, 0);
          }
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 32; ++i) {
    *(float2*)(C + (bid.y*4096 + (i>>4)*2048 + (i&1)*1024 + (tid.x>>2)*128 + bid.x*64 + ((i&15)>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
