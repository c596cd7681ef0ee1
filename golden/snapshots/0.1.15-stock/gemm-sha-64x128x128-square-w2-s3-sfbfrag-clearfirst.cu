#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(128, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* b = (void*)((char*)buf_dyn_shmem);
  void* a = (void*)((char*)buf_dyn_shmem + 24576);
  void* sa = (void*)((char*)buf_dyn_shmem + 36864);
  __shared__ __align__(16) uint64_t mbarrier_mem[6];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[128];
  uint sb_regs_producer_ws[256];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 6: mbarrier[{0..5}].init({1, 64 x3});
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 64) {
    __sync_thread_partial(3, 64);
    for (int step = 0; step < 7; ++step) {
      mbarrier[step%3 + 3].wait((step%6/3)^1);
      *(uint2*)((uint*)sa + (step%3*128 + tid.x*2)) = *(uint2*)(SA + (bid.y*896 + tid.x*14 + step*2));
      for (int i_j_fused = 0; i_j_fused < 128; ++i_j_fused) {
        *(uint2*)(sb_regs_producer_ws + i_j_fused*2) = *(uint2*)(SB + (i_j_fused*14 + step*2));
      }
      __sync_thread_partial(3, 64);
      if (tl_shuffle_elect<64>()) {
        mbarrier[step%3].expect_transaction(4096);
        fence_proxy_async();
        tma_load(A_desc, mbarrier[step%3], &((fp4_e2_t*)a)[step%3*4096], step*128, bid.y*64);
        mbarrier[step%3].arrive_and_expect_tx(8192);
        tma_load(B_desc, mbarrier[step%3], &((fp4_e2_t*)b)[step%3*8192], step*128, 0);
      }
    }
  } else {
    #pragma unroll for (int i = 0; i < 32; ++i) {
      float broadcast_var = 1024.0f;
      *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
    }
    for (int step = 0; step < 7; ++step) {
      mbarrier[step%3].wait(step%6/3);
      {
        fp4_e2_2_t A_local_packed[64];
        fp4_e2_2_t B_local_packed[64];
        uint sb_regs[16];
        if (step == 0) {
          #pragma unroll for (int i = 0; i < 32; ++i) {
            float broadcast_var = 0.0f;
            *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
          }
        }
        for (int ki = 0; ki < 2; ++ki) {
          #pragma unroll for (int i = 0; i < 4; ++i) {
            ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*4096 + i*1024 + (tid.x&15)*64 + ((((tid.x&7)>>2) + ki)&1)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16], &A_local_packed[i*16]);
          }
          #pragma unroll for (int i = 0; i < 4; ++i) {
            ptx_ldmatrix_x4(&((fp4_e2_t*)b)[step%3*8192 + ((tid.x&63)>>5)*4096 + i*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((((tid.x&7)>>2) + ki)&1)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &B_local_packed[i*16]);
          }
          for (int i = 0; i < 4; ++i) {
            for (int j = 0; j < 4; ++j) {
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + j*8), A_local_packed + i*32/2, B_local_packed + j*32/2, acc + (i*32 + j*8), ((uint*)sa)[step%3*128 + i*32 + (tid.x&1)*16 + ((tid.x&31)>>2)*2 + ki], sb_regs[j*4 + ki], 0, 0, 0, 0);
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + j*8 + 4), A_local_packed + i*32/2, B_local_packed + (j*32 + 16)/2, acc + (i*32 + j*8 + 4), ((uint*)sa)[step%3*128 + i*32 + (tid.x&1)*16 + ((tid.x&31)>>2)*2 + ki], sb_regs[j*4 + ki + 2], 0, 0, 0, 0);
            }
          }
        }
      }
      mbarrier[step%3 + 3].arrive();
    }
    #pragma unroll for (int i = 0; i < 64; ++i) {
      *(float2*)(C + (bid.y*8192 + (i>>4)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + (tid.x>>5)*64 + ((i&15)>>1)*8 + (tid.x&3)*2 - 128)) = *(float2*)(acc + i*2);
    }
  }
}
