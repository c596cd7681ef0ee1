#include <tl_templates/cuda/{instruction/mma_block_scale.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(64, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 6144);
  void* sa = (void*)((char*)buf_dyn_shmem + 12288);
  void* sb = (void*)((char*)buf_dyn_shmem + 13056);
  float acc[64];
  fp4_e2_2_t a_regs_packed[96];
  uint sb_regs[24];
  #pragma unroll for (int i = 0; i < 16; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  for (int step = 0; step < 3; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 6; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)a + (i*1024 + tid.x*16)) = *(fp4_e2_32_t*)(A + (step*12288 + i*2048 + (tid.x>>1)*64 + bid.y*32 + (tid.x&1)*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 6; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)b + ((i*32 + (tid.x>>1))%3*2048 + (i*32 + (tid.x>>1))/3*32 + (((i*8 + (tid.x>>3))%6/3 + (tid.x&1))&1)*16)) = *(fp4_e2_32_t*)(B + (bid.x*18432 + (i*32 + (tid.x>>1))/3*288 + step*96 + (i*64 + tid.x)%6*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 3; ++i) {
      ((uint*)sa)[i*64 + tid.x] = SA[bid.y*576 + (i*64 + tid.x)/3*9 + step*3 + (i*64 + tid.x)%3];
    }
    #pragma unroll for (int i = 0; i < 3; ++i) {
      ((uint*)sb)[i*64 + tid.x] = SB[bid.x*576 + (i*64 + tid.x)/3*9 + step*3 + (i*64 + tid.x)%3];
    }
    #pragma unroll for (int i = 0; i < 192; ++i) {
      tl_fp4_packed_store(a_regs_packed, i, tl_fp4_packed_load((fp4_e2_2_t*)a, (i>>6)*4096 + ((i&31)>>4)*2048 + (tid.x&3)*512 + (i&7)*64 + (tid.x>>5)*32 + ((i&63)>>5)*16 + ((i&15)>>3)*8 + ((tid.x&31)>>2)));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 24; ++i) {
      sb_regs[i] = ((uint*)sb)[i/3*24 + ((tid.x&31)>>2)*3 + i%3];
    }
    {
      fp4_e2_2_t B_local_packed[64];
      for (int ki = 0; ki < 3; ++ki) {
        #pragma unroll for (int i = 0; i < 4; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[ki*2048 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[i*16]);
        }
        for (int i = 0; i < 2; ++i) {
          for (int j = 0; j < 4; ++j) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + j*8), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + j*32/2, acc + (i*32 + j*8), ((uint*)sa)[(tid.x>>5)*96 + i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki], sb_regs[j*6 + ki], 0, 0, 0, 0);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + j*8 + 4), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + (j*32 + 16)/2, acc + (i*32 + j*8 + 4), ((uint*)sa)[(tid.x>>5)*96 + i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki], sb_regs[j*6 + ki + 3], 0, 0, 0, 0);
          }
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 32; ++i) {
    *(float2*)(C + (bid.y*8192 + (tid.x>>5)*4096 + (i>>4)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + bid.x*64 + ((i&15)>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
