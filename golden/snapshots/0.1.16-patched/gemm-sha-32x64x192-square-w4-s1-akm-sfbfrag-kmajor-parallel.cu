#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* b = (void*)((char*)buf_dyn_shmem);
  void* a = (void*)((char*)buf_dyn_shmem + 6144);
  void* sa = (void*)((char*)buf_dyn_shmem + 9216);
  __shared__ __align__(16) uint64_t mbarrier_mem[4];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[16];
  uint sb_regs[3];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 4: mbarrier[{0..3}].init(128);
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 128) {
    for (int step = 0; step < 3; ++step) {
      mbarrier[2].wait((step&1)^1);
      if (tid.x < 96) {
        cp_async_gs<4>(&((uint*)sa)[tid.x], &SA[bid.y*288 + step*96 + tid.x]);
      }
      cp_async_commit();
      if (tl_shuffle_elect<128>()) {
        mbarrier[0].expect_transaction(3072);
        fence_proxy_async();
        tma_load(A_desc, mbarrier[0], &((fp4_e2_t*)a)[0], bid.y*32, step*192);
      }
      mbarrier[3].wait((step&1)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[1].expect_transaction(6144);
        fence_proxy_async();
        #pragma unroll for (int i = 0; i < 3; ++i) {
          tma_load(B_desc, mbarrier[1], &((fp4_e2_t*)b)[i*2048], step*192 + i*64, bid.x*64);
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
      #pragma unroll for (int i = 0; i < 3; ++i) {
        sb_regs[i] = SB[bid.x*576 + step*192 + i*64 + (tid.x&3)*16 + ((tid.x&31)>>2)*2 + (tid.x>>6) - 2];
      }
      repeat 2: mbarrier[{0, 1}].wait(step&1);
      {
        uint sfa_package[1];
        uint sfb_package[1];
        fp4_e2_2_t a_values_packed[16];
        fp4_e2_2_t b_values_packed[32];
        repeat 3 {
          sfa_package[0] = ((uint*)sa)[((tid.x&63)>>5)*16 + (tid.x&1)*8 + ((tid.x&31)>>2) + {0, 32, 64}];
          sfb_package[0] = sb_regs[{0, 1, 2}];
          #pragma unroll for (int r = 0; r < 4; ++r) {
            __syncwarp();
            {
              uint gathered[1];
              gathered[0] = (uint)0;
              #pragma unroll for (int k = 0; k < 8; ++k) {
                gathered[0] = (gathered[0]>>(uint)4)|((load_shared_32(&((fp4_e2_t*)a)[(r>>1)*512 + (tid.x&3)*128 + (k>>2)*64 + ((k&3)^(tid.x&3))*16 + ((tid.x&63)>>5)*8 + (r&1)*4 + {0, 1024, 2048}])>>(uint)(((tid.x&31)>>2)*4))<<(uint)28);
              }
              gathered[0] = (tid.x&1) == 1 ? ((gathered[0]&(uint)252645135)<<(uint)4)|((gathered[0]>>(uint)4)&(uint)252645135) : gathered[0];
              gathered[0] = ((tid.x&3)>>1) == 1 ? ((gathered[0]&(uint)16711935)<<(uint)8)|((gathered[0]>>(uint)8)&(uint)16711935) : gathered[0];
              uint v_ = gathered[0];
              *(fp4_e2_8_t*)(a_values_packed + r*4) = *(fp4_e2_8_t *)&v_;
            }
          }
          #pragma unroll for (int block = 0; block < 2; ++block) {
            ptx_ldmatrix_x4(&((fp4_e2_t*)b)[((tid.x&127)>>6)*1024 + block*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16 + {0, 2048, 4096}], &b_values_packed[block*16]);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + block*8, a_values_packed + 0/2, b_values_packed + block*32/2, acc + block*8, sfa_package[0], sfb_package[0], 0, 0, 0, block*2);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (block*8 + 4), a_values_packed + 0/2, b_values_packed + (block*32 + 16)/2, acc + (block*8 + 4), sfa_package[0], sfb_package[0], 0, 0, 0, block*2 + 1);
          }
        }
      }
      repeat 2: mbarrier[{2, 3}].arrive();
    }
    #pragma unroll for (int i = 0; i < 8; ++i) {
      *(float2*)(C + (bid.y*4096 + ((tid.x&63)>>5)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + bid.x*64 + (tid.x>>6)*32 + (i>>1)*8 + (tid.x&3)*2 - 64)) = *(float2*)(acc + i*2);
    }
  }
}
