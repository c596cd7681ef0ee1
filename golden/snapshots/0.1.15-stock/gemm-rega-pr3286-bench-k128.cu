#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 16384);
  void* sa = (void*)((char*)buf_dyn_shmem + 32768);
  void* sb = (void*)((char*)buf_dyn_shmem + 34816);
  __shared__ __align__(16) uint64_t mbarrier_mem[8];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[128];
  fp4_e2_2_t a_regs_packed[64];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 8: mbarrier[{0..7}].init({1, 128 x4});
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 128) {
    __sync_thread_partial(3, 128);
    for (int step = 0; step < 5; ++step) {
      mbarrier[(step&1) + 4].wait(((step&3)>>1)^1);
      *(uint2*)((uint*)sa + ((step&1)*256 + tid.x*2)) = *(uint2*)(SA + (tid.x*10 + step*2));
      *(uint2*)((uint*)sb + ((step&1)*256 + tid.x*2)) = *(uint2*)(SB + (bid.x*1280 + tid.x*10 + step*2));
      __sync_thread_partial(3, 128);
      if (tl_shuffle_elect<128>()) {
        mbarrier[(step&1)].arrive_and_expect_tx(8192);
        fence_proxy_async();
        tma_load(A_desc, mbarrier[(step&1)], &((fp4_e2_t*)a)[(step&1)*8192], step*128, 0);
      }
      mbarrier[(step&1) + 6].wait(((step&3)>>1)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[(step&1) + 2].arrive_and_expect_tx(8192);
        fence_proxy_async();
        tma_load(B_desc, mbarrier[(step&1) + 2], &((fp4_e2_t*)b)[(step&1)*8192], step*128, bid.x*128);
      }
    }
  } else {
    #pragma unroll for (int i = 0; i < 32; ++i) {
      float broadcast_var = 0.0f;
      *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
    }
    for (int step = 0; step < 5; ++step) {
      mbarrier[(step&1)].wait((step&3)>>1);
      #pragma unroll for (int i = 0; i < 16; ++i) {
        *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)((fp4_e2_t*)a + ((step&1)*8192 + (tid.x>>5)*2048 + ((i&7)>>2)*1024 + (i&1)*512 + ((tid.x&31)>>2)*64 + (i>>3)*32 + ((i&3)>>1)*16 + (tid.x&3)*4 - 8192));
      }
      mbarrier[(step&1) + 4].arrive();
      mbarrier[(step&1) + 2].wait((step&3)>>1);
      {
        fp4_e2_2_t B_local_packed[128];
        for (int ki = 0; ki < 2; ++ki) {
          #pragma unroll for (int i = 0; i < 8; ++i) {
            ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*8192 + i*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((((tid.x&7)>>2) + ki)&1)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &B_local_packed[i*16]);
          }
          for (int i = 0; i < 2; ++i) {
            for (int j = 0; j < 8; ++j) {
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*64 + j*8), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + j*32/2, acc + (i*64 + j*8), ((uint*)sa)[(step&1)*256 + ((tid.x&127)>>5)*64 + i*32 + (tid.x&1)*16 + ((tid.x&31)>>2)*2 + ki], ((uint*)sb)[(step&1)*256 + j*32 + ((tid.x&31)>>2)*2 + ki], 0, 0, 0, 0);
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*64 + j*8 + 4), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + (j*32 + 16)/2, acc + (i*64 + j*8 + 4), ((uint*)sa)[(step&1)*256 + ((tid.x&127)>>5)*64 + i*32 + (tid.x&1)*16 + ((tid.x&31)>>2)*2 + ki], ((uint*)sb)[(step&1)*256 + j*32 + ((tid.x&31)>>2)*2 + ki + 16], 0, 0, 0, 0);
            }
          }
        }
      }
      mbarrier[(step&1) + 6].arrive();
    }
    #pragma unroll for (int i = 0; i < 64; ++i) {
      *(float2*)(C + ((tid.x>>5)*8192 + (i>>5)*4096 + (i&1)*2048 + ((tid.x&31)>>2)*256 + bid.x*128 + ((i&31)>>1)*8 + (tid.x&3)*2 - 32768)) = *(float2*)(acc + i*2);
    }
  }
}
