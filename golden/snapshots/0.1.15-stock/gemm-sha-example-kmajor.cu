#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, bfloat16_t* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 32768);
  void* sa = (void*)((char*)buf_dyn_shmem + 65536);
  void* sb = (void*)((char*)buf_dyn_shmem + 69632);
  __shared__ __align__(16) uint64_t mbarrier_mem[4];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[128];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 4: mbarrier[{0..3}].init({1, 128 x2});
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 128) {
    warpgroup_reg_dealloc<24>();
    for (int step = 0; step < 5; ++step) {
      mbarrier[(step&1) + 2].wait(((step&3)>>1)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[(step&1)].expect_transaction(16384);
        tma_load(A_desc, mbarrier[(step&1)], &((fp4_e2_t*)a)[(step&1)*16384], step*256, 0);
        mbarrier[(step&1)].expect_transaction(16384);
        tma_load(B_desc, mbarrier[(step&1)], &((fp4_e2_t*)b)[(step&1)*16384], step*256, bid.x*128);
        mbarrier[(step&1)].expect_transaction(2048);
        tma_load(&((uint*)sa)[(step&1)*512], &SA[step*512], mbarrier[(step&1)], 2048);
        mbarrier[(step&1)].arrive_and_expect_tx(2048);
        tma_load(&((uint*)sb)[(step&1)*512], &SB[bid.x*2560 + step*512], mbarrier[(step&1)], 2048);
      }
    }
  } else {
    warpgroup_reg_alloc<240>();
    #pragma unroll for (int i = 0; i < 32; ++i) {
      float broadcast_var = 0.0f;
      *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
    }
    for (int step = 0; step < 5; ++step) {
      mbarrier[(step&1)].wait((step&3)>>1);
      {
        fp4_e2_2_t A_local_packed[64];
        fp4_e2_2_t B_local_packed[64];
        uint SFA_local[2];
        uint SFB_local[2];
        fp4_e2_2_t A_local_packed_1[64];
        fp4_e2_2_t B_local_packed_1[64];
        uint SFA_local_1[2];
        uint SFB_local_1[2];
        #pragma unroll for (int i = 0; i < 4; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[(step&1)*16384 + ((tid.x&63)>>5)*8192 + i*2048 + (tid.x&15)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed[i*16]);
        }
        #pragma unroll for (int i = 0; i < 4; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*16384 + ((tid.x&127)>>6)*8192 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[i*16]);
        }
        #pragma unroll for (int g = 0; g < 2; ++g) {
          SFA_local[g] = ((uint*)sa)[(step&1)*512 + (tid.x&3)*32 + ((tid.x&31)>>2)*4 + ((tid.x&63)>>5)*2 + g];
        }
        #pragma unroll for (int g = 0; g < 2; ++g) {
          SFB_local[g] = ((uint*)sb)[(step&1)*512 + (tid.x&3)*32 + ((tid.x&31)>>2)*4 + ((tid.x&127)>>6)*2 + g];
        }
        #pragma unroll for (int i = 0; i < 4; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[(step&1)*16384 + ((tid.x&63)>>5)*8192 + i*2048 + (tid.x&15)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed_1[i*16]);
        }
        #pragma unroll for (int i = 0; i < 4; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*16384 + ((tid.x&127)>>6)*8192 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed_1[i*16]);
        }
        #pragma unroll for (int g = 0; g < 2; ++g) {
          SFA_local_1[g] = ((uint*)sa)[(step&1)*512 + (tid.x&3)*32 + ((tid.x&31)>>2)*4 + ((tid.x&63)>>5)*2 + g + 128];
        }
        #pragma unroll for (int g = 0; g < 2; ++g) {
          SFB_local_1[g] = ((uint*)sb)[(step&1)*512 + (tid.x&3)*32 + ((tid.x&31)>>2)*4 + ((tid.x&127)>>6)*2 + g + 128];
        }
        #pragma unroll for (int k_block = 0; k_block < 4; ++k_block) {
          if (k_block%2 == 0) {
            #pragma unroll for (int i = 0; i < 4; ++i) {
              #pragma unroll for (int j = 0; j < 4; ++j) {
                #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
                  mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + j*8 + n8_half*4), A_local_packed + i*32/2, B_local_packed + (j*32 + n8_half*16)/2, acc + (i*32 + j*8 + n8_half*4), SFA_local[(i>>1)], SFB_local[(j>>1)], 0, i&1, 0, (j&1)*2 + n8_half);
                }
              }
            }
            if (k_block < 2) {
              #pragma unroll for (int i = 0; i < 4; ++i) {
                ptx_ldmatrix_x4(&((fp4_e2_t*)a)[(step&1)*16384 + ((tid.x&63)>>5)*8192 + i*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + k_block)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed[i*16]);
              }
              #pragma unroll for (int i = 0; i < 4; ++i) {
                ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*16384 + ((tid.x&127)>>6)*8192 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + k_block)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[i*16]);
              }
              #pragma unroll for (int g = 0; g < 2; ++g) {
                SFA_local[g] = ((uint*)sa)[(step&1)*512 + k_block*128 + (tid.x&3)*32 + ((tid.x&31)>>2)*4 + ((tid.x&63)>>5)*2 + g + 256];
              }
              #pragma unroll for (int g = 0; g < 2; ++g) {
                SFB_local[g] = ((uint*)sb)[(step&1)*512 + k_block*128 + (tid.x&3)*32 + ((tid.x&31)>>2)*4 + ((tid.x&127)>>6)*2 + g + 256];
              }
            }
          } else {
            #pragma unroll for (int i = 0; i < 4; ++i) {
              #pragma unroll for (int j = 0; j < 4; ++j) {
                #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
                  mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + j*8 + n8_half*4), A_local_packed_1 + i*32/2, B_local_packed_1 + (j*32 + n8_half*16)/2, acc + (i*32 + j*8 + n8_half*4), SFA_local_1[(i>>1)], SFB_local_1[(j>>1)], 0, i&1, 0, (j&1)*2 + n8_half);
                }
              }
            }
            if (k_block < 2) {
              #pragma unroll for (int i = 0; i < 4; ++i) {
                ptx_ldmatrix_x4(&((fp4_e2_t*)a)[(step&1)*16384 + ((tid.x&63)>>5)*8192 + i*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + k_block)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed_1[i*16]);
              }
              #pragma unroll for (int i = 0; i < 4; ++i) {
                ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*16384 + ((tid.x&127)>>6)*8192 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + k_block)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed_1[i*16]);
              }
              #pragma unroll for (int g = 0; g < 2; ++g) {
                SFA_local_1[g] = ((uint*)sa)[(step&1)*512 + k_block*128 + (tid.x&3)*32 + ((tid.x&31)>>2)*4 + ((tid.x&63)>>5)*2 + g + 256];
              }
              #pragma unroll for (int g = 0; g < 2; ++g) {
                SFB_local_1[g] = ((uint*)sb)[(step&1)*512 + k_block*128 + (tid.x&3)*32 + ((tid.x&31)>>2)*4 + ((tid.x&127)>>6)*2 + g + 256];
              }
            }
          }
        }
      }
      mbarrier[(step&1) + 2].arrive();
    }
    #pragma unroll for (int i = 0; i < 64; ++i) {
      bfloat16_t C_local_cast[2];
      uint1 _;
      float2 v_ = *(float2*)(acc + i*2);
      ((__nv_bfloat162*)&_)[0] = __float22bfloat162_rn(((float2*)&v_)[0]);
      *(uint1*)(C_local_cast) = _;
      *(uint1*)(C + (((tid.x&63)>>5)*16384 + (i>>4)*4096 + (i&1)*2048 + ((tid.x&31)>>2)*256 + bid.x*128 + (tid.x>>6)*64 + ((i&15)>>1)*8 + (tid.x&3)*2 - 128)) = *(uint1*)(C_local_cast);
    }
  }
}
