#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, __grid_constant__ const CUtensorMap C_desc, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* c = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 6144);
  void* sa = (void*)((char*)buf_dyn_shmem + 9216);
  void* sb = (void*)((char*)buf_dyn_shmem + 9984);
  __shared__ __align__(16) uint64_t mbarrier_mem[4];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[16];
  fp4_e2_2_t a_regs_packed[48];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
    prefetch_tma_descriptor(C_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 4: mbarrier[{0..3}].init(128);
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 128) {
    for (int step = 0; step < 3; ++step) {
      mbarrier[2].wait((step&1)^1);
      #pragma unroll for (int i = 0; i < 2; ++i) {
        if (i*2 + (tid.x>>6) < 3) {
          cp_async_gs<4>(&((uint*)sa)[i*128 + tid.x], &SA[bid.y*576 + (i*128 + tid.x)/3*9 + step*3 + (i*128 + tid.x)%3]);
        }
      }
      if (tid.x < 96) {
        cp_async_gs<4>(&((uint*)sb)[tid.x], &SB[bid.x*288 + tid.x/3*9 + step*3 + tid.x%3]);
      }
      cp_async_commit();
      if (tl_shuffle_elect<128>()) {
        mbarrier[0].expect_transaction(6144);
        fence_proxy_async();
        tma_load(A_desc, mbarrier[0], &((fp4_e2_t*)a)[0], step*192, bid.y*64);
      }
      mbarrier[3].wait((step&1)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[1].expect_transaction(3072);
        fence_proxy_async();
        #pragma unroll for (int i = 0; i < 3; ++i) {
          tma_load(B_desc, mbarrier[1], &((fp4_e2_t*)b)[i*1024], step*192 + i*64, bid.x*32);
        }
      }
      repeat 2: mbarrier_cp_async_arrive_noinc(mbarrier[{0, 1}]);
    }
  } else {
    #pragma unroll for (int i = 0; i < 4; ++i) {
      float broadcast_var = 0.0f;
      *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
    }
    for (int step = 0; step < 3; ++step) {
      mbarrier[0].wait(step&1);
      #pragma unroll for (int i = 0; i < 12; ++i) {
        *(fp4_e2_8_t*)(a_regs_packed + i*4) = *(fp4_e2_8_t*)((fp4_e2_t*)a + ((tid.x>>5)*1536 + (i&1)*768 + ((tid.x&31)>>2)*96 + (i>>1)*16 + (tid.x&3)*4 - 6144));
      }
      mbarrier[2].arrive();
      mbarrier[1].wait(step&1);
      {
        fp4_e2_2_t B_local_packed[32];
        for (int ki = 0; ki < 3; ++ki) {
          #pragma unroll for (int i = 0; i < 2; ++i) {
            ptx_ldmatrix_x4(&((fp4_e2_t*)b)[ki*1024 + i*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &B_local_packed[i*16]);
          }
          for (int j = 0; j < 2; ++j) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, a_regs_packed + ki*32/2, B_local_packed + j*32/2, acc + j*8, ((uint*)sa)[((tid.x&127)>>5)*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki], ((uint*)sb)[j*48 + ((tid.x&31)>>2)*3 + ki], 0, 0, 0, 0);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), a_regs_packed + ki*32/2, B_local_packed + (j*32 + 16)/2, acc + (j*8 + 4), ((uint*)sa)[((tid.x&127)>>5)*48 + (tid.x&1)*24 + ((tid.x&31)>>2)*3 + ki], ((uint*)sb)[j*48 + ((tid.x&31)>>2)*3 + ki + 24], 0, 0, 0, 0);
          }
        }
      }
      mbarrier[3].arrive();
    }
    __sync_thread_partial(3, 128);
    #pragma unroll for (int i = 0; i < 8; ++i) {
      *(float2*)((float*)c + ((tid.x>>5)*512 + (i&1)*256 + ((tid.x&31)>>2)*32 + ((((tid.x&31)>>4) + (i>>2))&1)*16 + ((((tid.x&15)>>3) + ((i&3)>>1))&1)*8 + ((((tid.x&7)>>2) + ((tid.x&3)>>1))&1)*4 + (tid.x&1)*2 - 2048)) = *(float2*)(acc + i*2);
    }
    __sync_thread_partial(3, 128);
    if (tl_shuffle_elect<128>()) {
      fence_proxy_async();
      tma_store(C_desc, &((float*)c)[0], bid.x*32, bid.y*64);
      tma_store_arrive();
      tma_store_wait<0, true>();
    }
  }
}
