#include <tl_templates/cuda/{instruction/mma_block_scale.h, copy.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, bfloat16_t* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* b = (void*)((char*)buf_dyn_shmem);
  void* sa = (void*)((char*)buf_dyn_shmem + 8192);
  void* sb = (void*)((char*)buf_dyn_shmem + 9216);
  float acc[16];
  fp4_e2_2_t a_regs_packed[32];
  #pragma unroll for (int i = 0; i < 4; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  cp_async_gs<16>(&((fp4_e2_t*)b)[(tid.x>>2)*64 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B[bid.x*20480 + (tid.x>>2)*320 + (tid.x&3)*16]);
  if (tid.x < 128) {
    cp_async_gs<4>(&((uint*)sa)[tid.x], &SA[bid.y*640 + (tid.x>>1)*10 + (tid.x&1)]);
    cp_async_gs<4>(&((uint*)sb)[tid.x], &SB[bid.x*640 + (tid.x>>1)*10 + (tid.x&1)]);
  }
  cp_async_commit();
  for (int step = 0; step < 4; ++step) {
    __syncthreads();
    cp_async_gs<16>(&((fp4_e2_t*)b)[((step + 1)&1)*4096 + (tid.x>>2)*64 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B[bid.x*20480 + (tid.x>>2)*320 + step*64 + (tid.x&3)*16 + 64]);
    if (tid.x < 128) {
      cp_async_gs<4>(&((uint*)sa)[((step + 1)&1)*128 + tid.x], &SA[bid.y*640 + (tid.x>>1)*10 + step*2 + (tid.x&1) + 2]);
      cp_async_gs<4>(&((uint*)sb)[((step + 1)&1)*128 + tid.x], &SB[bid.x*640 + (tid.x>>1)*10 + step*2 + (tid.x&1) + 2]);
    }
    cp_async_commit();
    #pragma unroll for (int i = 0; i < 8; ++i) {
      *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)(A + (bid.y*20480 + ((tid.x&127)>>5)*5120 + (i&1)*2560 + ((tid.x&31)>>2)*320 + step*64 + (i>>1)*16 + (tid.x&3)*4));
    }
    cp_async_wait<1>();
    __syncthreads();
    {
      fp4_e2_2_t B_local_packed[32];
      for (int ki = 0; ki < 2; ++ki) {
        #pragma unroll for (int i = 0; i < 2; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*4096 + (tid.x>>7)*2048 + i*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((((tid.x&7)>>2) + ki)&1)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &B_local_packed[i*16]);
        }
        for (int j = 0; j < 2; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, a_regs_packed + ki*32/2, B_local_packed + j*32/2, acc + j*8, ((uint*)sa)[(step&1)*128 + ((tid.x&127)>>5)*32 + (tid.x&1)*16 + ((tid.x&31)>>2)*2 + ki], ((uint*)sb)[(step&1)*128 + (tid.x>>7)*64 + j*32 + ((tid.x&31)>>2)*2 + ki], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), a_regs_packed + ki*32/2, B_local_packed + (j*32 + 16)/2, acc + (j*8 + 4), ((uint*)sa)[(step&1)*128 + ((tid.x&127)>>5)*32 + (tid.x&1)*16 + ((tid.x&31)>>2)*2 + ki], ((uint*)sb)[(step&1)*128 + (tid.x>>7)*64 + j*32 + ((tid.x&31)>>2)*2 + ki + 16], 0, 0, 0, 0);
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 8; ++i) {
    *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)(A + (bid.y*20480 + ((tid.x&127)>>5)*5120 + (i&1)*2560 + ((tid.x&31)>>2)*320 + (i>>1)*16 + (tid.x&3)*4 + 256));
  }
  cp_async_wait<0>();
  __syncthreads();
  {
    fp4_e2_2_t B_local_packed[32];
    for (int ki = 0; ki < 2; ++ki) {
      #pragma unroll for (int i = 0; i < 2; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>7)*2048 + i*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((((tid.x&7)>>2) + ki)&1)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &B_local_packed[i*16]);
      }
      for (int j = 0; j < 2; ++j) {
        mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, a_regs_packed + ki*32/2, B_local_packed + j*32/2, acc + j*8, ((uint*)sa)[((tid.x&127)>>5)*32 + (tid.x&1)*16 + ((tid.x&31)>>2)*2 + ki], ((uint*)sb)[(tid.x>>7)*64 + j*32 + ((tid.x&31)>>2)*2 + ki], 0, 0, 0, 0);
        mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), a_regs_packed + ki*32/2, B_local_packed + (j*32 + 16)/2, acc + (j*8 + 4), ((uint*)sa)[((tid.x&127)>>5)*32 + (tid.x&1)*16 + ((tid.x&31)>>2)*2 + ki], ((uint*)sb)[(tid.x>>7)*64 + j*32 + ((tid.x&31)>>2)*2 + ki + 16], 0, 0, 0, 0);
      }
    }
  }
  #pragma unroll for (int i = 0; i < 8; ++i) {
    bfloat16_t C_local_cast[2];
    uint1 _;
    float2 v_ = *(float2*)(acc + i*2);
    ((__nv_bfloat162*)&_)[0] = __float22bfloat162_rn(((float2*)&v_)[0]);
    *(uint1*)(C_local_cast) = _;
    *(uint1*)(C + (bid.y*8192 + ((tid.x&127)>>5)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + bid.x*64 + (tid.x>>7)*32 + (i>>1)*8 + (tid.x&3)*2)) = *(uint1*)(C_local_cast);
  }
}
