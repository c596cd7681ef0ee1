#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(384, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, bfloat16_t* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* b = (void*)((char*)buf_dyn_shmem);
  void* a = (void*)((char*)buf_dyn_shmem + 9216);
  void* sb = (void*)((char*)buf_dyn_shmem + 15360);
  void* sa = (void*)((char*)buf_dyn_shmem + 16512);
  __shared__ __align__(16) uint64_t mbarrier_mem[6];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[32];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 6: mbarrier[{0..5}].init({1, 192 x3});
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 192) {
    __sync_thread_partial(3, 192);
    for (int step = 0; step < 7; ++step) {
      mbarrier[step%3 + 3].wait((step%6/3)^1);
      if (tid.x < 64) {
        ((uint*)sa)[step%3*64 + tid.x] = SA[bid.y*448 + step*64 + tid.x];
      }
      if (tid.x < 96) {
        ((uint*)sb)[step%3*96 + tid.x] = SB[bid.x*672 + step*96 + tid.x];
      }
      __sync_thread_partial(3, 192);
      if (tl_shuffle_elect<192>()) {
        mbarrier[step%3].expect_transaction(2048);
        fence_proxy_async();
        tma_load(A_desc, mbarrier[step%3], &((fp4_e2_t*)a)[step%3*2048], step*64, bid.y*64);
        mbarrier[step%3].arrive_and_expect_tx(3072);
        tma_load(B_desc, mbarrier[step%3], &((fp4_e2_t*)b)[step%3*3072], step*64, bid.x*96);
      }
    }
  } else {
    #pragma unroll for (int i = 0; i < 8; ++i) {
      float broadcast_var = 1024.0f;
      *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
    }
    for (int step = 0; step < 7; ++step) {
      mbarrier[step%3].wait(step%6/3);
      {
        fp4_e2_2_t A_local_packed[32];
        fp4_e2_2_t B_local_packed[32];
        uint SFA_local[1];
        uint SFB_local[1];
        #pragma unroll for (int i = 0; i < 8; ++i) {
          float broadcast_var = 0.0f;
          *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
        }
        #pragma unroll for (int i = 0; i < 2; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*2048 + ((tid.x&63)>>5)*1024 + i*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16], &A_local_packed[i*16]);
        }
        #pragma unroll for (int i = 0; i < 2; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[step%3*3072 + ((tid.x%192)>>6)*1024 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[i*16]);
        }
        SFA_local[0] = ((uint*)sa)[step%3*64 + (tid.x&3)*16 + ((tid.x&31)>>2)*2 + ((tid.x&63)>>5)];
        SFB_local[0] = ((uint*)sb)[step%3*96 + (tid.x&3)*24 + ((tid.x&31)>>2)*3 + ((tid.x%192)>>6)];
        #pragma unroll for (int i = 0; i < 2; ++i) {
          #pragma unroll for (int j = 0; j < 2; ++j) {
            #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + j*8 + n8_half*4), A_local_packed + i*32/2, B_local_packed + (j*32 + n8_half*16)/2, acc + (i*16 + j*8 + n8_half*4), SFA_local[0], SFB_local[0], 0, i, 0, j*2 + n8_half);
            }
          }
        }
      }
      mbarrier[step%3 + 3].arrive();
    }
    #pragma unroll for (int i = 0; i < 16; ++i) {
      bfloat16_t C_local_cast[2];
      uint1 _;
      float2 v_ = *(float2*)(acc + i*2);
      ((__nv_bfloat162*)&_)[0] = __float22bfloat162_rn(((float2*)&v_)[0]);
      *(uint1*)(C_local_cast) = _;
      *(uint1*)(C + (bid.y*12288 + ((tid.x&63)>>5)*6144 + (i>>3)*3072 + (i&1)*1536 + ((tid.x&31)>>2)*192 + bid.x*96 + (tid.x>>6)*32 + ((i&7)>>1)*8 + (tid.x&3)*2 - 96)) = *(uint1*)(C_local_cast);
    }
  }
}
