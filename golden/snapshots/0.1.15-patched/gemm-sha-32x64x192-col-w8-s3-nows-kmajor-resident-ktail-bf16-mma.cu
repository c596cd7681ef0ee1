#include <tl_templates/cuda/{instruction/mma_block_scale.h, copy.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, bfloat16_t* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* sa = (void*)((char*)buf_dyn_shmem);
  void* sb = (void*)((char*)buf_dyn_shmem + 2688);
  void* a = (void*)((char*)buf_dyn_shmem + 8064);
  void* b = (void*)((char*)buf_dyn_shmem + 17280);
  float acc[8];
  #pragma unroll for (int i = 0; i < 3; ++i) {
    if (i*8 + (tid.x>>5) < 21) {
      ((uint*)sa)[i*256 + tid.x] = SA[bid.y*672 + i*256 + tid.x];
    }
  }
  #pragma unroll for (int i = 0; i < 6; ++i) {
    if (i*4 + (tid.x>>6) < 21) {
      ((uint*)sb)[i*256 + tid.x] = SB[bid.x*1344 + i*256 + tid.x];
    }
  }
  #pragma unroll for (int i = 0; i < 2; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  __syncthreads();
  repeat 2 {
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<4>(&((fp4_e2_t*)a)[(i*32 + (tid.x>>3))%3*1024 + (i*32 + (tid.x>>3))/3*32 + (((i*8 + (tid.x>>5))%6/3 + ((tid.x&7)>>2))&1)*16 + (tid.x&3)*4 + {0, 3072}], &A[bid.y*19968 + (i*32 + (tid.x>>3))/3*624 + (i*256 + tid.x)%24*4 + {0, 96}]);
    }
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<8>(&((fp4_e2_t*)b)[(i*64 + (tid.x>>2))%3*2048 + (i*64 + (tid.x>>2))/3*32 + (((i*16 + (tid.x>>4))%6/3 + ((tid.x&3)>>1))&1)*16 + (tid.x&1)*8 + {0, 6144}], &B[bid.x*39936 + (i*64 + (tid.x>>2))/3*624 + (i*256 + tid.x)%12*8 + {0, 96}]);
    }
    cp_async_commit();
  }
  for (int step = 0; step < 5; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs_conditional<4>(&((fp4_e2_t*)a)[(step + 2)%3*3072 + (i*32 + (tid.x>>3))%3*1024 + (i*32 + (tid.x>>3))/3*32 + (((i*8 + (tid.x>>5))%6/3 + ((tid.x&7)>>2))&1)*16 + (tid.x&3)*4], &A[bid.y*19968 + (i*32 + (tid.x>>3))/3*624 + step*96 + (i*256 + tid.x)%24*4 + 192], step*2 + (i*64 + (tid.x>>2))%6/3 < 9 && step*2 + (i*64 + (tid.x>>2))%6/3 < 9);
    }
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs_conditional<8>(&((fp4_e2_t*)b)[(step + 2)%3*6144 + (i*64 + (tid.x>>2))%3*2048 + (i*64 + (tid.x>>2))/3*32 + (((i*16 + (tid.x>>4))%6/3 + ((tid.x&3)>>1))&1)*16 + (tid.x&1)*8], &B[bid.x*39936 + (i*64 + (tid.x>>2))/3*624 + step*96 + (i*256 + tid.x)%12*8 + 192], step*2 + (i*128 + (tid.x>>1))%6/3 < 9 && step*2 + (i*128 + (tid.x>>1))%6/3 < 9);
    }
    cp_async_commit();
    cp_async_wait<2>();
    __syncthreads();
    {
      uint sfa_package[1];
      uint sfb_package[1];
      fp4_e2_2_t b_values_packed[8];
      fp4_e2_2_t a_values_packed[32];
      repeat 3 {
        sfa_package[0] = ((uint*)sa)[step*96 + (tid.x&3)*8 + ((tid.x&31)>>2) + {0, 32, 64}];
        sfb_package[0] = ((uint*)sb)[step*192 + ((tid.x&127)>>2)*2 + (tid.x>>7) + {0, 64, 128}];
        ptx_ldmatrix_x2(&((fp4_e2_t*)b)[step%3*6144 + (tid.x>>5)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16 + {0, 2048, 4096}], &b_values_packed[0]);
        #pragma unroll for (int block = 0; block < 2; ++block) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*3072 + block*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16 + {0, 1024, 2048}], &a_values_packed[block*16]);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + block*4, a_values_packed + block*32/2, b_values_packed + 0/2, acc + block*4, sfa_package[0], sfb_package[0], 0, block, 0, 0);
        }
      }
    }
  }
  cp_async_wait<1>();
  __syncthreads();
  {
    uint sfa_package[1];
    uint sfb_package[1];
    fp4_e2_2_t b_values_packed[8];
    fp4_e2_2_t a_values_packed[32];
    repeat 3 {
      sfa_package[0] = ((uint*)sa)[(tid.x&3)*8 + ((tid.x&31)>>2) + {480, 512, 544}];
      sfb_package[0] = ((uint*)sb)[((tid.x&127)>>2)*2 + (tid.x>>7) + {960, 1024, 1088}];
      ptx_ldmatrix_x2(&((fp4_e2_t*)b)[(tid.x>>5)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16 + {12288, 14336, 16384}], &b_values_packed[0]);
      #pragma unroll for (int block = 0; block < 2; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[block*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16 + {6144, 7168, 8192}], &a_values_packed[block*16]);
        mma<kMxf4nvf4, 4, kUE4M3>(acc + block*4, a_values_packed + block*32/2, b_values_packed + 0/2, acc + block*4, sfa_package[0], sfb_package[0], 0, block, 0, 0);
      }
    }
  }
  cp_async_wait<0>();
  __syncthreads();
  {
    uint sfa_package[1];
    uint sfb_package[1];
    fp4_e2_2_t b_values_packed[8];
    fp4_e2_2_t a_values_packed[32];
    repeat 3 {
      sfa_package[0] = ((uint*)sa)[(tid.x&3)*8 + ((tid.x&31)>>2) + {576, 608, 640}];
      sfb_package[0] = ((uint*)sb)[((tid.x&127)>>2)*2 + (tid.x>>7) + {1152, 1216, 1280}];
      ptx_ldmatrix_x2(&((fp4_e2_t*)b)[(tid.x>>5)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16 + {0, 2048, 4096}], &b_values_packed[0]);
      #pragma unroll for (int block = 0; block < 2; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[block*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16 + {0, 1024, 2048}], &a_values_packed[block*16]);
        mma<kMxf4nvf4, 4, kUE4M3>(acc + block*4, a_values_packed + block*32/2, b_values_packed + 0/2, acc + block*4, sfa_package[0], sfb_package[0], 0, block, 0, 0);
      }
    }
  }
  #pragma unroll for (int i = 0; i < 4; ++i) {
    bfloat16_t C_local_cast[2];
    uint1 _;
    float2 v_ = *(float2*)(acc + i*2);
    ((__nv_bfloat162*)&_)[0] = __float22bfloat162_rn(((float2*)&v_)[0]);
    *(uint1*)(C_local_cast) = _;
    *(uint1*)(C + (bid.y*4096 + i*1024 + ((tid.x&31)>>2)*128 + bid.x*64 + (tid.x>>5)*8 + (tid.x&3)*2)) = *(uint1*)(C_local_cast);
  }
}
