#include <tl_templates/cuda/{instruction/mma_block_scale.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 8192);
  void* sa = (void*)((char*)buf_dyn_shmem + 16384);
  void* sb = (void*)((char*)buf_dyn_shmem + 17408);
  float acc[64];
  #pragma unroll for (int i = 0; i < 16; ++i) {
    float broadcast_var = 1024.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  #pragma unroll for (int i = 0; i < 2; ++i) {
    *(fp4_e2_32_t*)((fp4_e2_t*)a + (i*4096 + (tid.x>>2)*64 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16)) = *(fp4_e2_32_t*)(A + (i*4096 + tid.x*16));
  }
  __syncthreads();
  #pragma unroll for (int i = 0; i < 2; ++i) {
    *(fp4_e2_32_t*)((fp4_e2_t*)b + (i*4096 + (tid.x>>2)*64 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16)) = *(fp4_e2_32_t*)(B + (i*4096 + tid.x*16));
  }
  __syncthreads();
  ((uint*)sa)[tid.x] = SA[tid.x];
  ((uint*)sb)[tid.x] = SB[tid.x];
  {
    fp4_e2_2_t A_local_packed[16];
    fp4_e2_2_t B_local_packed[128];
    uint SFA_local[1];
    uint SFB_local[4];
    fp4_e2_2_t A_local_packed_1[16];
    fp4_e2_2_t B_local_packed_1[128];
    uint SFA_local_1[1];
    uint SFB_local_1[4];
    #pragma unroll for (int i = 0; i < 16; ++i) {
      float broadcast_var = 0.0f;
      *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
    }
    __syncthreads();
    ptx_ldmatrix_x4(&((fp4_e2_t*)a)[(tid.x>>5)*1024 + (tid.x&15)*64 + ((tid.x&7)>>2)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16], &A_local_packed[0]);
    #pragma unroll for (int i = 0; i < 8; ++i) {
      ptx_ldmatrix_x4(&((fp4_e2_t*)b)[i*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((tid.x&7)>>2)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &B_local_packed[i*16]);
    }
    SFA_local[0] = ((uint*)sa)[((tid.x&63)>>5)*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4 + (tid.x>>6)];
    #pragma unroll for (int g = 0; g < 4; ++g) {
      SFB_local[g] = ((uint*)sb)[(tid.x&3)*32 + ((tid.x&31)>>2)*4 + g];
    }
    ptx_ldmatrix_x4(&((fp4_e2_t*)a)[(tid.x>>5)*1024 + (tid.x&15)*64 + ((((tid.x&7)>>2) + 1)&1)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16], &A_local_packed_1[0]);
    #pragma unroll for (int i = 0; i < 8; ++i) {
      ptx_ldmatrix_x4(&((fp4_e2_t*)b)[i*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((((tid.x&7)>>2) + 1)&1)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &B_local_packed_1[i*16]);
    }
    SFA_local_1[0] = ((uint*)sa)[((tid.x&63)>>5)*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4 + (tid.x>>6) + 128];
    #pragma unroll for (int g = 0; g < 4; ++g) {
      SFB_local_1[g] = ((uint*)sb)[(tid.x&3)*32 + ((tid.x&31)>>2)*4 + g + 128];
    }
    #pragma unroll for (int k_block = 0; k_block < 2; ++k_block) {
      if (k_block == 0) {
        #pragma unroll for (int j = 0; j < 8; ++j) {
          #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + n8_half*4), A_local_packed + 0/2, B_local_packed + (j*32 + n8_half*16)/2, acc + (j*8 + n8_half*4), SFA_local[0], SFB_local[(j>>1)], 0, 0, 0, (j&1)*2 + n8_half);
          }
        }
      } else {
        #pragma unroll for (int j = 0; j < 8; ++j) {
          #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + n8_half*4), A_local_packed_1 + 0/2, B_local_packed_1 + (j*32 + n8_half*16)/2, acc + (j*8 + n8_half*4), SFA_local_1[0], SFB_local_1[(j>>1)], 0, 0, 0, (j&1)*2 + n8_half);
          }
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 32; ++i) {
    *(float2*)(C + ((tid.x>>5)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + (i>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
