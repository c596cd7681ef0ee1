#include <tl_templates/cuda/{instruction/mma_block_scale.h, intrin.h, barrier.h, copy_sm90.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(256, 1) kernel_kernel(__grid_constant__ const CUtensorMap A_desc, __grid_constant__ const CUtensorMap B_desc, float* __restrict__ C, __grid_constant__ const CUtensorMap SA_desc, __grid_constant__ const CUtensorMap SB_desc) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* b = (void*)((char*)buf_dyn_shmem);
  void* a = (void*)((char*)buf_dyn_shmem + 49152);
  void* sb = (void*)((char*)buf_dyn_shmem + 73728);
  void* sa = (void*)((char*)buf_dyn_shmem + 79872);
  __shared__ __align__(16) uint64_t mbarrier_mem[24];
  auto mbarrier = (Barrier*)mbarrier_mem;
  float acc[64];
  uint sa_regs[4];
  uint sb_regs[64];
  if (tl_shuffle_elect<0>()) {
    prefetch_tma_descriptor(A_desc);
    prefetch_tma_descriptor(B_desc);
    prefetch_tma_descriptor(SA_desc);
    prefetch_tma_descriptor(SB_desc);
  }
  if (tl_shuffle_elect<0>()) {
    repeat 24: mbarrier[{0..23}].init({1, 128 x12});
  }
  fence_barrier_init();
  __syncthreads();
  if (tid.x < 128) {
    warpgroup_reg_dealloc<24>();
    for (int step = 0; step < 7; ++step) {
      mbarrier[step%3 + 12].wait((step%6/3)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[step%3].arrive_and_expect_tx(8192);
        tma_load(A_desc, mbarrier[step%3], &((fp4_e2_t*)a)[step%3*8192], step*256, bid.y*64);
      }
      mbarrier[step%3 + 15].wait((step%6/3)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[step%3 + 3].arrive_and_expect_tx(16384);
        tma_load(B_desc, mbarrier[step%3 + 3], &((fp4_e2_t*)b)[step%3*16384], step*256, 0);
      }
      mbarrier[step%3 + 18].wait((step%6/3)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[step%3 + 6].arrive_and_expect_tx(1024);
        tma_load(SA_desc, mbarrier[step%3 + 6], &((uint*)sa)[step%3*256], step*4, bid.y*64);
      }
      mbarrier[step%3 + 21].wait((step%6/3)^1);
      if (tl_shuffle_elect<128>()) {
        mbarrier[step%3 + 9].arrive_and_expect_tx(2048);
        tma_load(SB_desc, mbarrier[step%3 + 9], &((uint*)sb)[step%3*512], step*4, 0);
      }
    }
  } else {
    warpgroup_reg_alloc<240>();
    #pragma unroll for (int i = 0; i < 16; ++i) {
      float broadcast_var = 0.0f;
      *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
    }
    for (int step = 0; step < 7; ++step) {
      mbarrier[step%3 + 6].wait(step%6/3);
      *(uint4*)(sa_regs) = *(uint4*)((uint*)sa + (step%3*256 + (tid.x>>5)*64 + (tid.x&1)*32 + ((tid.x&31)>>2)*4 - 256));
      mbarrier[step%3 + 18].arrive();
      mbarrier[step%3 + 9].wait(step%6/3);
      #pragma unroll for (int i = 0; i < 16; ++i) {
        *(uint4*)(sb_regs + i*4) = *(uint4*)((uint*)sb + (step%3*512 + i*32 + ((tid.x&31)>>2)*4));
      }
      mbarrier[step%3 + 21].arrive();
      repeat 2: mbarrier[step%3 + {0, 3}].wait(step%6/3);
      {
        fp4_e2_2_t A_local_packed[16];
        fp4_e2_2_t B_local_packed[128];
        uint SFA_local[1];
        uint SFB_local[8];
        uint SFB_rep_local[8];
        fp4_e2_2_t A_local_packed_1[16];
        fp4_e2_2_t B_local_packed_1[128];
        uint SFA_local_1[1];
        uint SFB_local_1[8];
        uint SFB_rep_local_1[8];
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*8192 + ((tid.x&127)>>5)*2048 + (tid.x&15)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed[0]);
        #pragma unroll for (int i = 0; i < 8; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[step%3*16384 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[i*16]);
        }
        SFA_local[0] = sa_regs[0];
        #pragma unroll for (int j = 0; j < 8; ++j) {
          SFB_local[j] = sb_regs[j*8];
          SFB_rep_local[j] = sb_regs[j*8 + 4];
        }
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*8192 + ((tid.x&127)>>5)*2048 + (tid.x&15)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed_1[0]);
        #pragma unroll for (int i = 0; i < 8; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[step%3*16384 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed_1[i*16]);
        }
        SFA_local_1[0] = sa_regs[1];
        #pragma unroll for (int j = 0; j < 8; ++j) {
          SFB_local_1[j] = sb_regs[j*8 + 1];
          SFB_rep_local_1[j] = sb_regs[j*8 + 5];
        }
        #pragma unroll for (int j = 0; j < 8; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, A_local_packed + 0/2, B_local_packed + j*32/2, acc + j*8, SFA_local[0], SFB_local[j], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), A_local_packed + 0/2, B_local_packed + (j*32 + 16)/2, acc + (j*8 + 4), SFA_local[0], SFB_rep_local[j], 0, 0, 0, 0);
        }
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*8192 + ((tid.x&127)>>5)*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((tid.x&3)>>1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed[0]);
        #pragma unroll for (int i = 0; i < 8; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[step%3*16384 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((tid.x&3)>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[i*16]);
        }
        SFA_local[0] = sa_regs[2];
        #pragma unroll for (int j = 0; j < 8; ++j) {
          SFB_local[j] = sb_regs[j*8 + 2];
          SFB_rep_local[j] = sb_regs[j*8 + 6];
        }
        #pragma unroll for (int j = 0; j < 8; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, A_local_packed_1 + 0/2, B_local_packed_1 + j*32/2, acc + j*8, SFA_local_1[0], SFB_local_1[j], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), A_local_packed_1 + 0/2, B_local_packed_1 + (j*32 + 16)/2, acc + (j*8 + 4), SFA_local_1[0], SFB_rep_local_1[j], 0, 0, 0, 0);
        }
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[step%3*8192 + ((tid.x&127)>>5)*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed_1[0]);
        #pragma unroll for (int i = 0; i < 8; ++i) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[step%3*16384 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed_1[i*16]);
        }
        SFA_local_1[0] = sa_regs[3];
        #pragma unroll for (int j = 0; j < 8; ++j) {
          SFB_local_1[j] = sb_regs[j*8 + 3];
          SFB_rep_local_1[j] = sb_regs[j*8 + 7];
        }
        #pragma unroll for (int j = 0; j < 8; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, A_local_packed + 0/2, B_local_packed + j*32/2, acc + j*8, SFA_local[0], SFB_local[j], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), A_local_packed + 0/2, B_local_packed + (j*32 + 16)/2, acc + (j*8 + 4), SFA_local[0], SFB_rep_local[j], 0, 0, 0, 0);
        }
        #pragma unroll for (int j = 0; j < 8; ++j) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + j*8, A_local_packed_1 + 0/2, B_local_packed_1 + j*32/2, acc + j*8, SFA_local_1[0], SFB_local_1[j], 0, 0, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + 4), A_local_packed_1 + 0/2, B_local_packed_1 + (j*32 + 16)/2, acc + (j*8 + 4), SFA_local_1[0], SFB_rep_local_1[j], 0, 0, 0, 0);
        }
      }
      repeat 2: mbarrier[step%3 + {12, 15}].arrive();
    }
    #pragma unroll for (int i = 0; i < 32; ++i) {
      *(float2*)(C + (bid.y*8192 + (tid.x>>5)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + (i>>1)*8 + (tid.x&3)*2 - 8192)) = *(float2*)(acc + i*2);
    }
  }
}
