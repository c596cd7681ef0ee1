#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, bfloat16_t* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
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
  if (tid.x < 64) {
    __sync_thread_partial(3, 64);
    for (int step = 0; step < 7; ++step) {
      mbarrier[step%3 + 3].wait((step%6/3)^1);
      ((uint*)sa)[step%3*64 + tid.x] = SA[bid.y*448 + step*64 + tid.x];
      if (tid.x < 48) {
        *(uint2*)((uint*)sb + (step%3*96 + tid.x*2)) = *(uint2*)(SB + (bid.x*672 + step*96 + tid.x*2));
      }
      __sync_thread_partial(3, 64);
      if (tl_shuffle_elect<64>()) {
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
        uint sfa_package[1];
        uint sfb_package[1];
        fp4_e2_2_t a_values_packed[32];
        fp4_e2_2_t b_values_packed[32];
        #pragma unroll for (int i = 0; i < 8; ++i) {
          float broadcast_var = 0.0f;
          *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
        }
        sfa_package[0] = ((uint*)sa)[step%3*64 + (tid.x&3)*16 + ((tid.x&31)>>2)*2 + ((tid.x&63)>>5)];
        sfb_package[0] = ((uint*)sb)[step%3*96 + (tid.x&3)*24 + ((tid.x&31)>>2)*3 + (tid.x>>6) - 1];
        #pragma unroll for (int block = 0; block < 2; ++block) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*2048 + ((tid.x&63)>>5)*1024 + block*512 + (tid.x&15)*32 + ((((tid.x&31)>>4) + ((tid.x&7)>>2))&1)*16], &a_values_packed[block*16]);
        }
        #pragma unroll for (int block = 0; block < 2; ++block) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[step%3*3072 + (tid.x>>6)*1024 + block*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16 - 1024], &b_values_packed[block*16]);
          #pragma unroll for (int i = 0; i < 2; ++i) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + block*8), a_values_packed + i*32/2, b_values_packed + block*32/2, acc + (i*16 + block*8), sfa_package[0], sfb_package[0], 0, i, 0, block*2);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + block*8 + 4), a_values_packed + i*32/2, b_values_packed + (block*32 + 16)/2, acc + (i*16 + block*8 + 4), sfa_package[0], sfb_package[0], 0, i, 0, block*2 + 1);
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
      *(uint1*)(C + (bid.y*12288 + ((tid.x&63)>>5)*6144 + (i>>3)*3072 + (i&1)*1536 + ((tid.x&31)>>2)*192 + bid.x*96 + (tid.x>>6)*32 + ((i&7)>>1)*8 + (tid.x&3)*2 - 32)) = *(uint1*)(C_local_cast);
    }
  }
}
