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
        uint sfa_package[1];
        uint sfb_package[2];
        fp4_e2_2_t a_values_packed[32];
        fp4_e2_2_t b_values_packed[48];
        sfa_package[0] = ((uint*)sa)[(tid.x&3)*8 + ((tid.x&31)>>2)];
        #pragma unroll for (int p = 0; p < 2; ++p) {
          sfb_package[p] = ((uint*)sb)[((((tid.x&63)>>5)*6 + (p*4 + (tid.x&3))%6)&3)*24 + ((tid.x&31)>>2)*3 + ((((tid.x&63)>>5)*3 + (((p*4 + (tid.x&3))%6)>>1))>>1)];
        }
        #pragma unroll for (int block = 0; block < 2; ++block) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[block*1024 + (tid.x&15)*64 + ((tid.x&7)>>2)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16], &a_values_packed[block*16]);
        }
        #pragma unroll for (int block = 0; block < 3; ++block) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[((tid.x&63)>>5)*3072 + block*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((tid.x&7)>>2)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &b_values_packed[block*16]);
          #pragma unroll for (int i = 0; i < 2; ++i) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*24 + block*8), a_values_packed + i*32/2, b_values_packed + block*32/2, acc + (i*24 + block*8), sfa_package[0], sfb_package[(block>>1)], 0, i, 0, (block&1)*2);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*24 + block*8 + 4), a_values_packed + i*32/2, b_values_packed + (block*32 + 16)/2, acc + (i*24 + block*8 + 4), sfa_package[0], sfb_package[(block>>1)], 0, i, 0, (block&1)*2 + 1);
          }
        }
        sfa_package[0] = ((uint*)sa)[(tid.x&3)*8 + ((tid.x&31)>>2) + 32];
        #pragma unroll for (int p = 0; p < 2; ++p) {
          sfb_package[p] = ((uint*)sb)[((((tid.x&63)>>5)*6 + (p*4 + (tid.x&3))%6)&3)*24 + ((tid.x&31)>>2)*3 + ((((tid.x&63)>>5)*3 + (((p*4 + (tid.x&3))%6)>>1))>>1) + 96];
        }
        #pragma unroll for (int block = 0; block < 2; ++block) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)a)[block*1024 + (tid.x&15)*64 + ((((tid.x&7)>>2) + 1)&1)*32 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*16], &a_values_packed[block*16]);
        }
        #pragma unroll for (int block = 0; block < 3; ++block) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[((tid.x&63)>>5)*3072 + block*1024 + ((tid.x&31)>>4)*512 + (tid.x&7)*64 + ((((tid.x&7)>>2) + 1)&1)*32 + ((((tid.x&15)>>3) + ((tid.x&3)>>1))&1)*16], &b_values_packed[block*16]);
          #pragma unroll for (int i = 0; i < 2; ++i) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*24 + block*8), a_values_packed + i*32/2, b_values_packed + block*32/2, acc + (i*24 + block*8), sfa_package[0], sfb_package[(block>>1)], 0, i, 0, (block&1)*2);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*24 + block*8 + 4), a_values_packed + i*32/2, b_values_packed + (block*32 + 16)/2, acc + (i*24 + block*8 + 4), sfa_package[0], sfb_package[(block>>1)], 0, i, 0, (block&1)*2 + 1);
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
