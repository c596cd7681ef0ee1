#include <tl_templates/cuda/{instruction/mma_block_scale.h, copy.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(64, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, bfloat16_t* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 6144);
  void* sa = (void*)((char*)buf_dyn_shmem + 18432);
  void* sb = (void*)((char*)buf_dyn_shmem + 19200);
  float acc[32];
  fp4_e2_2_t a_regs_packed[96];
  #pragma unroll for (int i = 0; i < 8; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  repeat 2 {
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<16>(&((fp4_e2_t*)a)[i*1024 + tid.x*16 + {0, 3072}], &A[bid.y*15360 + (i*32 + (tid.x>>1))/3*480 + (i*64 + tid.x)%6*16 + {0, 96}]);
    }
    cp_async_commit();
    #pragma unroll for (int i = 0; i < 6; ++i) {
      cp_async_gs<16>(&((fp4_e2_t*)b)[(i*32 + (tid.x>>1))%3*2048 + (i*32 + (tid.x>>1))/3*32 + (((i*8 + (tid.x>>3))%6/3 + (tid.x&1))&1)*16 + {0, 6144}], &B[bid.x*30720 + (i*32 + (tid.x>>1))/3*480 + (i*64 + tid.x)%6*16 + {0, 96}]);
    }
    #pragma unroll for (int i = 0; i < 2; ++i) {
      if (i*2 + (tid.x>>5) < 3) {
        cp_async_gs<4>(&((uint*)sa)[i*64 + tid.x + {0, 96}], &SA[bid.y*480 + (i*64 + tid.x)/3*15 + (i*64 + tid.x)%3 + {0, 3}]);
      }
    }
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<4>(&((uint*)sb)[i*64 + tid.x + {0, 192}], &SB[bid.x*960 + (i*64 + tid.x)/3*15 + (i*64 + tid.x)%3 + {0, 3}]);
    }
    cp_async_commit();
  }
  for (int step = 0; step < 3; ++step) {
    cp_async_wait<3>();
    __syncthreads();
    #pragma unroll for (int i = 0; i < 24; ++i) {
      *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)((fp4_e2_t*)a + ((step&1)*3072 + ((i&7)>>2)*1536 + (i&1)*768 + ((tid.x&31)>>2)*96 + (i>>3)*32 + ((i&3)>>1)*16 + (tid.x&3)*4));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<16>(&((fp4_e2_t*)a)[(step&1)*3072 + i*1024 + tid.x*16], &A[bid.y*15360 + (i*32 + (tid.x>>1))/3*480 + step*96 + (i*64 + tid.x)%6*16 + 192]);
    }
    cp_async_commit();
    cp_async_wait<3>();
    __syncthreads();
    {
      fp4_e2_2_t B_local_packed[32];
      for (int ki = 0; ki < 3; ++ki) {
        #pragma unroll for (int i = 0; i < 2; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*6144 + ki*2048 + (tid.x>>5)*1024 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[i*16]);
        }
        for (int i = 0; i < 2; ++i) {
          for (int j = 0; j < 2; ++j) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + j*32/2, acc + (i*16 + j*8), ((uint*)sa)[(step&1)*96 + i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki], ((uint*)sb)[(step&1)*192 + (tid.x>>5)*96 + j*48 + ((tid.x&31)>>2)*3 + ki], 0, 0, 0, 0);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8 + 4), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + (j*32 + 16)/2, acc + (i*16 + j*8 + 4), ((uint*)sa)[(step&1)*96 + i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki], ((uint*)sb)[(step&1)*192 + (tid.x>>5)*96 + j*48 + ((tid.x&31)>>2)*3 + ki + 24], 0, 0, 0, 0);
          }
        }
      }
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 6; ++i) {
      cp_async_gs<16>(&((fp4_e2_t*)b)[(step&1)*6144 + (i*32 + (tid.x>>1))%3*2048 + (i*32 + (tid.x>>1))/3*32 + (((i*8 + (tid.x>>3))%6/3 + (tid.x&1))&1)*16], &B[bid.x*30720 + (i*32 + (tid.x>>1))/3*480 + step*96 + (i*64 + tid.x)%6*16 + 192]);
    }
    #pragma unroll for (int i = 0; i < 2; ++i) {
      if (i*2 + (tid.x>>5) < 3) {
        cp_async_gs<4>(&((uint*)sa)[(step&1)*96 + i*64 + tid.x], &SA[bid.y*480 + (i*64 + tid.x)/3*15 + step*3 + (i*64 + tid.x)%3 + 6]);
      }
    }
    #pragma unroll for (int i = 0; i < 3; ++i) {
      cp_async_gs<4>(&((uint*)sb)[(step&1)*192 + i*64 + tid.x], &SB[bid.x*960 + (i*64 + tid.x)/3*15 + step*3 + (i*64 + tid.x)%3 + 6]);
    }
    cp_async_commit();
  }
  cp_async_wait<3>();
  __syncthreads();
  #pragma unroll for (int i = 0; i < 24; ++i) {
    *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)((fp4_e2_t*)a + (((i&7)>>2)*1536 + (i&1)*768 + ((tid.x&31)>>2)*96 + (i>>3)*32 + ((i&3)>>1)*16 + (tid.x&3)*4 + 3072));
  }
  cp_async_wait<2>();
  __syncthreads();
  {
    fp4_e2_2_t B_local_packed[32];
    for (int ki = 0; ki < 3; ++ki) {
      #pragma unroll for (int i = 0; i < 2; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[ki*2048 + (tid.x>>5)*1024 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16 + 6144], &B_local_packed[i*16]);
      }
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 2; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + j*32/2, acc + (i*16 + j*8), ((uint*)sa)[i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki + 96], ((uint*)sb)[(tid.x>>5)*96 + j*48 + ((tid.x&31)>>2)*3 + ki + 192], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8 + 4), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + (j*32 + 16)/2, acc + (i*16 + j*8 + 4), ((uint*)sa)[i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki + 96], ((uint*)sb)[(tid.x>>5)*96 + j*48 + ((tid.x&31)>>2)*3 + ki + 216], 0, 0, 0, 0);
        }
      }
    }
  }
  cp_async_wait<1>();
  __syncthreads();
  #pragma unroll for (int i = 0; i < 24; ++i) {
    *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)((fp4_e2_t*)a + (((i&7)>>2)*1536 + (i&1)*768 + ((tid.x&31)>>2)*96 + (i>>3)*32 + ((i&3)>>1)*16 + (tid.x&3)*4));
  }
  cp_async_wait<0>();
  __syncthreads();
  {
    fp4_e2_2_t B_local_packed[32];
    for (int ki = 0; ki < 3; ++ki) {
      #pragma unroll for (int i = 0; i < 2; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[ki*2048 + (tid.x>>5)*1024 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[i*16]);
      }
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 2; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + j*32/2, acc + (i*16 + j*8), ((uint*)sa)[i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki], ((uint*)sb)[(tid.x>>5)*96 + j*48 + ((tid.x&31)>>2)*3 + ki], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8 + 4), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + (j*32 + 16)/2, acc + (i*16 + j*8 + 4), ((uint*)sa)[i*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki], ((uint*)sb)[(tid.x>>5)*96 + j*48 + ((tid.x&31)>>2)*3 + ki + 24], 0, 0, 0, 0);
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 16; ++i) {
    bfloat16_t C_local_cast[2];
    uint1 _;
    float2 v_ = *(float2*)(acc + i*2);
    ((__nv_bfloat162*)&_)[0] = __float22bfloat162_rn(((float2*)&v_)[0]);
    *(uint1*)(C_local_cast) = _;
    *(uint1*)(C + (bid.y*4096 + (i>>3)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + bid.x*64 + (tid.x>>5)*32 + ((i&7)>>1)*8 + (tid.x&3)*2)) = *(uint1*)(C_local_cast);
  }
}
