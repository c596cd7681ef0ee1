#include <tl_templates/cuda/{instruction/mma_block_scale.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(128, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 4096);
  void* sa = (void*)((char*)buf_dyn_shmem + 8192);
  void* sb = (void*)((char*)buf_dyn_shmem + 8704);
  float acc[8];
  #pragma unroll for (int i = 0; i < 2; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  for (int step = 0; step < 3; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 2; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)a + (i*2048 + (tid.x>>3)*128 + ((((tid.x&63)>>5) + ((tid.x&7)>>2))&1)*64 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16)) = *(fp4_e2_32_t*)(A + (bid.y*12288 + i*6144 + (tid.x>>3)*384 + step*128 + (tid.x&7)*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 2; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)b + (i*2048 + (tid.x>>3)*128 + ((((tid.x&63)>>5) + ((tid.x&7)>>2))&1)*64 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16)) = *(fp4_e2_32_t*)(B + (bid.x*12288 + i*6144 + (tid.x>>3)*384 + step*128 + (tid.x&7)*16));
    }
    __syncthreads();
    ((uint*)sa)[tid.x] = SA[bid.y*384 + (tid.x>>2)*12 + step*4 + (tid.x&3)];
    ((uint*)sb)[tid.x] = SB[bid.x*384 + (tid.x>>2)*12 + step*4 + (tid.x&3)];
    {
      fp4_e2_2_t A_local_packed[16];
      fp4_e2_2_t B_local_packed[16];
      uint SFA_local[1];
      uint SFB_local[1];
      uint SFB_rep_local[1];
      fp4_e2_2_t A_local_packed_1[16];
      fp4_e2_2_t B_local_packed_1[16];
      uint SFA_local_1[1];
      uint SFB_local_1[1];
      uint SFB_rep_local_1[1];
      __syncthreads();
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*2048 + (tid.x&15)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed[0]);
      ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[0]);
      SFA_local[0] = ((uint*)sa)[((tid.x&63)>>5)*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4];
      SFB_local[0] = ((uint*)sb)[(tid.x>>6)*64 + ((tid.x&31)>>2)*4];
      SFB_rep_local[0] = ((uint*)sb)[(tid.x>>6)*64 + ((tid.x&31)>>2)*4 + 32];
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*2048 + (tid.x&15)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed_1[0]);
      ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed_1[0]);
      SFA_local_1[0] = ((uint*)sa)[((tid.x&63)>>5)*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4 + 1];
      SFB_local_1[0] = ((uint*)sb)[(tid.x>>6)*64 + ((tid.x&31)>>2)*4 + 1];
      SFB_rep_local_1[0] = ((uint*)sb)[(tid.x>>6)*64 + ((tid.x&31)>>2)*4 + 33];
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 0, A_local_packed + 0/2, B_local_packed + 0/2, acc + 0, SFA_local[0], SFB_local[0], 0, 0, 0, 0);
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 4, A_local_packed + 0/2, B_local_packed + 16/2, acc + 4, SFA_local[0], SFB_rep_local[0], 0, 0, 0, 0);
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((tid.x&3)>>1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed[0]);
      ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((tid.x&3)>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[0]);
      SFA_local[0] = ((uint*)sa)[((tid.x&63)>>5)*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4 + 2];
      SFB_local[0] = ((uint*)sb)[(tid.x>>6)*64 + ((tid.x&31)>>2)*4 + 2];
      SFB_rep_local[0] = ((uint*)sb)[(tid.x>>6)*64 + ((tid.x&31)>>2)*4 + 34];
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 0, A_local_packed_1 + 0/2, B_local_packed_1 + 0/2, acc + 0, SFA_local_1[0], SFB_local_1[0], 0, 0, 0, 0);
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 4, A_local_packed_1 + 0/2, B_local_packed_1 + 16/2, acc + 4, SFA_local_1[0], SFB_rep_local_1[0], 0, 0, 0, 0);
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed_1[0]);
      ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed_1[0]);
      SFA_local_1[0] = ((uint*)sa)[((tid.x&63)>>5)*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4 + 3];
      SFB_local_1[0] = ((uint*)sb)[(tid.x>>6)*64 + ((tid.x&31)>>2)*4 + 3];
      SFB_rep_local_1[0] = ((uint*)sb)[(tid.x>>6)*64 + ((tid.x&31)>>2)*4 + 35];
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 0, A_local_packed + 0/2, B_local_packed + 0/2, acc + 0, SFA_local[0], SFB_local[0], 0, 0, 0, 0);
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 4, A_local_packed + 0/2, B_local_packed + 16/2, acc + 4, SFA_local[0], SFB_rep_local[0], 0, 0, 0, 0);
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 0, A_local_packed_1 + 0/2, B_local_packed_1 + 0/2, acc + 0, SFA_local_1[0], SFB_local_1[0], 0, 0, 0, 0);
      mma<kMxf4nvf4, 4, kUE4M3>(acc + 4, A_local_packed_1 + 0/2, B_local_packed_1 + 16/2, acc + 4, SFA_local_1[0], SFB_rep_local_1[0], 0, 0, 0, 0);
    }
  }
  #pragma unroll for (int i = 0; i < 4; ++i) {
    *(float2*)(C + (bid.y*2048 + ((tid.x&63)>>5)*1024 + (i&1)*512 + ((tid.x&31)>>2)*64 + bid.x*32 + (tid.x>>6)*16 + (i>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
