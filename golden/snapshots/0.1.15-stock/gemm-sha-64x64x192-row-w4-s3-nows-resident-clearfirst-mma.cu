#include <tl_templates/cuda/{instruction/mma_block_scale.h, copy.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(128, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* sa = (void*)((char*)buf_dyn_shmem);
  void* sb = (void*)((char*)buf_dyn_shmem + 5376);
  void* a = (void*)((char*)buf_dyn_shmem + 10752);
  void* b = (void*)((char*)buf_dyn_shmem + 29184);
  float acc[32];
  #pragma unroll for (int i = 0; i < 11; ++i) {
    if (i*2 + (tid.x>>6) < 21) {
      ((uint*)sa)[i*128 + tid.x] = SA[i*128 + tid.x];
    }
  }
  #pragma unroll for (int i = 0; i < 11; ++i) {
    if (i*2 + (tid.x>>6) < 21) {
      ((uint*)sb)[i*128 + tid.x] = SB[bid.x*1344 + i*128 + tid.x];
    }
  }
  #pragma unroll for (int i = 0; i < 8; ++i) {
    float broadcast_var = 1024.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  __syncthreads();
  repeat 2 {
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<16>(&((fp4_e2_t*)a)[(i*64 + (tid.x>>1))%3*2048 + (i*64 + (tid.x>>1))/3*32 + (((i*16 + (tid.x>>3))%6/3 + (tid.x&1))&1)*16 + {0, 6144}], &A[(i*64 + (tid.x>>1))/3*672 + (i*128 + tid.x)%6*16 + {0, 96}]);
    }
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<16>(&((fp4_e2_t*)b)[(i*64 + (tid.x>>1))%3*2048 + (i*64 + (tid.x>>1))/3*32 + (((i*16 + (tid.x>>3))%6/3 + (tid.x&1))&1)*16 + {0, 6144}], &B[bid.x*43008 + (i*64 + (tid.x>>1))/3*672 + (i*128 + tid.x)%6*16 + {0, 96}]);
    }
    cp_async_commit();
  }
  for (int step = 0; step < 5; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<16>(&((fp4_e2_t*)a)[(step + 2)%3*6144 + (i*64 + (tid.x>>1))%3*2048 + (i*64 + (tid.x>>1))/3*32 + (((i*16 + (tid.x>>3))%6/3 + (tid.x&1))&1)*16], &A[(i*64 + (tid.x>>1))/3*672 + step*96 + (i*128 + tid.x)%6*16 + 192]);
    }
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<16>(&((fp4_e2_t*)b)[(step + 2)%3*6144 + (i*64 + (tid.x>>1))%3*2048 + (i*64 + (tid.x>>1))/3*32 + (((i*16 + (tid.x>>3))%6/3 + (tid.x&1))&1)*16], &B[bid.x*43008 + (i*64 + (tid.x>>1))/3*672 + step*96 + (i*128 + tid.x)%6*16 + 192]);
    }
    cp_async_commit();
    cp_async_wait<2>();
    __syncthreads();
    {
      fp4_e2_2_t A_local_packed[16];
      fp4_e2_2_t B_local_packed[64];
      if (step == 0) {
        #pragma unroll for (int i = 0; i < 8; ++i) {
          float broadcast_var = 0.0f;
          *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
        }
      }
      for (int ki = 0; ki < 3; ++ki) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*6144 + ki*2048 + (tid.x>>5)*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16], &A_local_packed[0]);
        #pragma unroll for (int i = 0; i < 4; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[step%3*6144 + ki*2048 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[i*16]);
        }
        for (int j = 0; j < 4; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, A_local_packed + 0/2, B_local_packed + j*32/2, acc + j*8, ((uint*)sa)[(tid.x>>5)*336 + (tid.x&1)*168 + ((tid.x&31)>>2)*21 + step*3 + ki], ((uint*)sb)[j*336 + ((tid.x&31)>>2)*21 + step*3 + ki], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), A_local_packed + 0/2, B_local_packed + (j*32 + 16)/2, acc + (j*8 + 4), ((uint*)sa)[(tid.x>>5)*336 + (tid.x&1)*168 + ((tid.x&31)>>2)*21 + step*3 + ki], ((uint*)sb)[j*336 + ((tid.x&31)>>2)*21 + step*3 + ki + 168], 0, 0, 0, 0);
        }
      }
    }
  }
  cp_async_wait<1>();
  __syncthreads();
  {
    fp4_e2_2_t A_local_packed[16];
    fp4_e2_2_t B_local_packed[64];
    for (int ki = 0; ki < 3; ++ki) {
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[ki*2048 + (tid.x>>5)*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16 + 12288], &A_local_packed[0]);
      #pragma unroll for (int i = 0; i < 4; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[ki*2048 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16 + 12288], &B_local_packed[i*16]);
      }
      for (int j = 0; j < 4; ++j) {
        mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, A_local_packed + 0/2, B_local_packed + j*32/2, acc + j*8, ((uint*)sa)[(tid.x>>5)*336 + (tid.x&1)*168 + ((tid.x&31)>>2)*21 + ki + 15], ((uint*)sb)[j*336 + ((tid.x&31)>>2)*21 + ki + 15], 0, 0, 0, 0);
        mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), A_local_packed + 0/2, B_local_packed + (j*32 + 16)/2, acc + (j*8 + 4), ((uint*)sa)[(tid.x>>5)*336 + (tid.x&1)*168 + ((tid.x&31)>>2)*21 + ki + 15], ((uint*)sb)[j*336 + ((tid.x&31)>>2)*21 + ki + 183], 0, 0, 0, 0);
      }
    }
  }
  cp_async_wait<0>();
  __syncthreads();
  {
    fp4_e2_2_t A_local_packed[16];
    fp4_e2_2_t B_local_packed[64];
    for (int ki = 0; ki < 3; ++ki) {
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[ki*2048 + (tid.x>>5)*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16], &A_local_packed[0]);
      #pragma unroll for (int i = 0; i < 4; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[ki*2048 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[i*16]);
      }
      for (int j = 0; j < 4; ++j) {
        mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, A_local_packed + 0/2, B_local_packed + j*32/2, acc + j*8, ((uint*)sa)[(tid.x>>5)*336 + (tid.x&1)*168 + ((tid.x&31)>>2)*21 + ki + 18], ((uint*)sb)[j*336 + ((tid.x&31)>>2)*21 + ki + 18], 0, 0, 0, 0);
        mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), A_local_packed + 0/2, B_local_packed + (j*32 + 16)/2, acc + (j*8 + 4), ((uint*)sa)[(tid.x>>5)*336 + (tid.x&1)*168 + ((tid.x&31)>>2)*21 + ki + 18], ((uint*)sb)[j*336 + ((tid.x&31)>>2)*21 + ki + 186], 0, 0, 0, 0);
      }
    }
  }
  #pragma unroll for (int i = 0; i < 16; ++i) {
    *(float2*)(C + ((tid.x>>5)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + bid.x*64 + (i>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
