#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(128, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* b = (void*)((char*)buf_dyn_shmem);
  void* a = (void*)((char*)buf_dyn_shmem + 6144);
  void* sb = (void*)((char*)buf_dyn_shmem + 8192);
  void* sa = (void*)((char*)buf_dyn_shmem + 8960);
  __shared__ __align__(16) uint64_t mbarrier_mem[2];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[48];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 2: mbarrier[{0, 1}].init({1, 64});
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 64) {
    __sync_thread_partial(3, 64);
    for (int step = 0; step < 3; ++step) {
      mbarrier[1].wait((step&1)^1);
      ((uint*)sa)[tid.x] = SA[bid.y*192 + step*64 + tid.x];
      #pragma unroll for (int i = 0; i < 3; ++i) {
        ((uint*)sb)[i*64 + tid.x] = SB[bid.x*576 + step*192 + i*64 + tid.x];
      }
      __sync_thread_partial(3, 64);
      if (tl_shuffle_elect<64>()) {
        mbarrier[0].expect_transaction(2048);
        fence_proxy_async();
        tma_load(A_desc, mbarrier[0], &((fp4_e2_t*)a)[0], step*128, bid.y*32);
        mbarrier[0].arrive_and_expect_tx(6144);
        tma_load(B_desc, mbarrier[0], &((fp4_e2_t*)b)[0], step*128, bid.x*96);
      }
    }
  } else {
    #pragma unroll for (int i = 0; i < 12; ++i) {
      float broadcast_var = 0.0f;
      *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
    }
    for (int step = 0; step < 3; ++step) {
      mbarrier[0].wait(step&1);
      {
        fp4_e2_2_t A_local_packed[32];
        fp4_e2_2_t B_local_packed[48];
        uint SFA_local[1];
        uint SFB_local[2];
        fp4_e2_2_t A_local_packed_1[32];
        fp4_e2_2_t B_local_packed_1[48];
        uint SFA_local_1[1];
        uint SFB_local_1[2];
        #pragma unroll for (int i = 0; i < 2; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[i*1024 + (tid.x&15)*64 + ((tid.x&7)>>2)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16], &A_local_packed[i*16]);
        }
        #pragma unroll for (int i = 0; i < 3; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[((tid.x&63)>>5)*3072 + i*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((tid.x&7)>>2)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &B_local_packed[i*16]);
        }
        SFA_local[0] = ((uint*)sa)[(tid.x&3)*8 + ((tid.x&31)>>2)];
        #pragma unroll for (int g = 0; g < 2; ++g) {
          SFB_local[g] = ((uint*)sb)[((((tid.x&63)>>5)*6 + (g*4 + (tid.x&3))%6)&3)*24 + ((tid.x&31)>>2)*3 + ((((tid.x&63)>>5)*3 + (((g*4 + (tid.x&3))%6)>>1))>>1)];
        }
        #pragma unroll for (int i = 0; i < 2; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[i*1024 + (tid.x&15)*64 + ((((tid.x&7)>>2) + 1)&1)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16], &A_local_packed_1[i*16]);
        }
        #pragma unroll for (int i = 0; i < 3; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[((tid.x&63)>>5)*3072 + i*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((((tid.x&7)>>2) + 1)&1)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &B_local_packed_1[i*16]);
        }
        SFA_local_1[0] = ((uint*)sa)[(tid.x&3)*8 + ((tid.x&31)>>2) + 32];
        #pragma unroll for (int g = 0; g < 2; ++g) {
          SFB_local_1[g] = ((uint*)sb)[((((tid.x&63)>>5)*6 + (g*4 + (tid.x&3))%6)&3)*24 + ((tid.x&31)>>2)*3 + ((((tid.x&63)>>5)*3 + (((g*4 + (tid.x&3))%6)>>1))>>1) + 96];
        }
        #pragma unroll for (int k_block = 0; k_block < 2; ++k_block) {
          if (k_block == 0) {
            #pragma unroll for (int i = 0; i < 2; ++i) {
              #pragma unroll for (int j = 0; j < 3; ++j) {
                #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
                  mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*24 + j*8 + n8_half*4), A_local_packed + i*32/2, B_local_packed + (j*32 + n8_half*16)/2, acc + (i*24 + j*8 + n8_half*4), SFA_local[0], SFB_local[(j>>1)], 0, i, 0, (j&1)*2 + n8_half);
                }
              }
            }
          } else {
            #pragma unroll for (int i = 0; i < 2; ++i) {
              #pragma unroll for (int j = 0; j < 3; ++j) {
                #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
                  mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*24 + j*8 + n8_half*4), A_local_packed_1 + i*32/2, B_local_packed_1 + (j*32 + n8_half*16)/2, acc + (i*24 + j*8 + n8_half*4), SFA_local_1[0], SFB_local_1[(j>>1)], 0, i, 0, (j&1)*2 + n8_half);
                }
              }
            }
          }
        }
      }
      mbarrier[1].arrive();
    }
    #pragma unroll for (int i = 0; i < 24; ++i) {
      *(float2*)(C + (bid.y*6144 + i/12*3072 + (i&1)*1536 + ((tid.x&31)>>2)*192 + bid.x*96 + (tid.x>>5)*48 + ((i%12)>>1)*8 + (tid.x&3)*2 - 96)) = *(float2*)(acc + i*2);
    }
  }
}
