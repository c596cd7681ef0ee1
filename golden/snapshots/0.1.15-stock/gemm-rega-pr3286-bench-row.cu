#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, float* __restrict__ C, __grid_constant__ const CUtensorMap SA_desc, __grid_constant__ const CUtensorMap SB_desc) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 32768);
  void* sa = (void*)((char*)buf_dyn_shmem + 65536);
  void* sb = (void*)((char*)buf_dyn_shmem + 69632);
  __shared__ __align__(16) uint64_t mbarrier_mem[16];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[128];
  fp4_e2_2_t a_regs_packed[128];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
    prefetch_tma_descriptor(SA_desc);
    prefetch_tma_descriptor(SB_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 16: mbarrier[{0..15}].init({1, 128 x8});
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 128) {
    warpgroup_reg_dealloc<24>();
    for (int step = 0; step < 5; ++step) {
      mbarrier[(step&1) + 8].wait(((step&3)>>1)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[(step&1)].arrive_and_expect_tx(16384);
        tma_load(A_desc, mbarrier[(step&1)], &((fp4_e2_t*)a)[(step&1)*16384], step*256, 0);
      }
      mbarrier[(step&1) + 10].wait(((step&3)>>1)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[(step&1) + 2].arrive_and_expect_tx(16384);
        tma_load(B_desc, mbarrier[(step&1) + 2], &((fp4_e2_t*)b)[(step&1)*16384], step*256, bid.x*128);
      }
      mbarrier[(step&1) + 12].wait(((step&3)>>1)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[(step&1) + 4].arrive_and_expect_tx(2048);
        tma_load(SA_desc, mbarrier[(step&1) + 4], &((uint*)sa)[(step&1)*512], step*4, 0);
      }
      mbarrier[(step&1) + 14].wait(((step&3)>>1)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[(step&1) + 6].arrive_and_expect_tx(2048);
        tma_load(SB_desc, mbarrier[(step&1) + 6], &((uint*)sb)[(step&1)*512], step*4, bid.x*128);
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
      #pragma unroll for (int i = 0; i < 32; ++i) {
        *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)((fp4_e2_t*)a + ((step&1)*16384 + (tid.x>>5)*4096 + ((i&7)>>2)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + (i>>3)*32 + ((i&3)>>1)*16 + (tid.x&3)*4 - 16384));
      }
      mbarrier[(step&1) + 8].arrive();
      repeat 3: mbarrier[(step&1) + {2, 4, 6}].wait((step&3)>>1);
      {
        fp4_e2_2_t B_local_packed[128];
        for (int ki = 0; ki < 4; ++ki) {
          #pragma unroll for (int i = 0; i < 8; ++i) {
            ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(step&1)*16384 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + (ki>>1))&1)*64 + ((((tid.x&3)>>1) + (ki&1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[i*16]);
          }
          for (int i = 0; i < 2; ++i) {
            for (int j = 0; j < 8; ++j) {
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*64 + j*8), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + j*32/2, acc + (i*64 + j*8), ((uint*)sa)[(step&1)*512 + ((tid.x&127)>>5)*128 + i*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4 + ki], ((uint*)sb)[(step&1)*512 + j*64 + ((tid.x&31)>>2)*4 + ki], 0, 0, 0, 0);
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*64 + j*8 + 4), a_regs_packed + (ki*64 + i*32)/2, B_local_packed + (j*32 + 16)/2, acc + (i*64 + j*8 + 4), ((uint*)sa)[(step&1)*512 + ((tid.x&127)>>5)*128 + i*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4 + ki], ((uint*)sb)[(step&1)*512 + j*64 + ((tid.x&31)>>2)*4 + ki + 32], 0, 0, 0, 0);
            }
          }
        }
      }
      repeat 3: mbarrier[(step&1) + {10, 12, 14}].arrive();
    }
    #pragma unroll for (int i = 0; i < 64; ++i) {
      *(float2*)(C + ((tid.x>>5)*8192 + (i>>5)*4096 + (i&1)*2048 + ((tid.x&31)>>2)*256 + bid.x*128 + ((i&31)>>1)*8 + (tid.x&3)*2 - 32768)) = *(float2*)(acc + i*2);
    }
  }
}
