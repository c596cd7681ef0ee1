#include <tl_templates/cuda/{instruction/mma_block_scale.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(32, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* sb = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 3072);
  void* a = (void*)((char*)buf_dyn_shmem + 11264);
  uint sa_regs[12];
  float acc[64];
  fp4_e2_2_t a_regs_packed[128];
  #pragma unroll for (int i = 0; i < 3; ++i) {
    *(uint4*)(sa_regs + i*4) = *(uint4*)(SA + (bid.y*384 + (tid.x&3)*96 + (tid.x>>2)*12 + i*4));
  }
  #pragma unroll for (int i = 0; i < 6; ++i) {
    *(uint4*)((uint*)sb + (i*128 + tid.x*4)) = *(uint4*)(SB + (bid.x*768 + i*128 + tid.x*4));
  }
  #pragma unroll for (int i = 0; i < 16; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  for (int step = 0; step < 3; ++step) {
    int shuffled = __shfl_sync((uint)4294967295, tid.x, tid.x, 32);
    __syncthreads();
    #pragma unroll for (int i = 0; i < 8; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)a + (i*512 + ((shuffled&1023)>>3)*128 + ((((shuffled&1023&7)>>2) + (i&1))&1)*64 + ((((shuffled&1023)>>4) + ((shuffled&1023&3)>>1))&1)*32 + ((((shuffled&1023&15)>>3) + (shuffled&1023&1))&1)*16)) = *(fp4_e2_32_t*)(A + (bid.y*12288 + i*1536 + ((shuffled&1023)>>3)*384 + step*128 + (shuffled&1023&7)*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 16; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)b + (i*512 + ((shuffled&1023)>>3)*128 + ((((shuffled&1023&7)>>2) + (i&1))&1)*64 + ((((shuffled&1023)>>4) + ((shuffled&1023&3)>>1))&1)*32 + ((((shuffled&1023&15)>>3) + (shuffled&1023&1))&1)*16)) = *(fp4_e2_32_t*)(B + (bid.x*24576 + i*1536 + ((shuffled&1023)>>3)*384 + step*128 + (shuffled&1023&7)*16));
    }
    {
      fp4_e2_2_t a_block_packed[16];
      __syncthreads();
      #pragma unroll for (int block = 0; block < 2; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[block*2048 + (tid.x&15)*128 + ((tid.x&7)>>1)*32 + (((tid.x>>4) + (tid.x&1))&1)*16], &a_block_packed[0]);
        *(fp4_e2_32_t*)(a_regs_packed + block*16) = *(fp4_e2_32_t*)(a_block_packed);
      }
      #pragma unroll for (int block = 0; block < 2; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[block*2048 + (tid.x&15)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + (((tid.x>>4) + (tid.x&1))&1)*16], &a_block_packed[0]);
        *(fp4_e2_32_t*)(a_regs_packed + (block*16 + 32)) = *(fp4_e2_32_t*)(a_block_packed);
      }
      #pragma unroll for (int block = 0; block < 2; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[block*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((tid.x&3)>>1)*32 + (((tid.x>>4) + (tid.x&1))&1)*16], &a_block_packed[0]);
        *(fp4_e2_32_t*)(a_regs_packed + (block*16 + 64)) = *(fp4_e2_32_t*)(a_block_packed);
      }
      #pragma unroll for (int block = 0; block < 2; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)a)[block*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + (((tid.x>>4) + (tid.x&1))&1)*16], &a_block_packed[0]);
        *(fp4_e2_32_t*)(a_regs_packed + (block*16 + 96)) = *(fp4_e2_32_t*)(a_block_packed);
      }
    }
    {
      uint sfa_package[1];
      uint sfb_package[8];
      fp4_e2_2_t b_values_packed[64];
      sfa_package[0] = step*4 == 8 ? sa_regs[8] : (step*4 == 4 ? sa_regs[4] : sa_regs[0]);
      #pragma unroll for (int p = 0; p < 2; ++p) {
        ptx_ldmatrix_x4(&((uint*)sb)[p*384 + tid.x*12 + step*4], &sfb_package[p*4]);
      }
      #pragma unroll for (int block = 0; block < 4; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[block*2048 + (tid.x>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &b_values_packed[block*16]);
        #pragma unroll for (int i = 0; i < 2; ++i) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8), a_regs_packed + i*32/2, b_values_packed + block*32/2, acc + (i*32 + block*8), sfa_package[0], sfb_package[block*2], 0, i, 0, 0);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8 + 4), a_regs_packed + i*32/2, b_values_packed + (block*32 + 16)/2, acc + (i*32 + block*8 + 4), sfa_package[0], sfb_package[block*2 + 1], 0, i, 0, 0);
        }
      }
      sfa_package[0] = step*4 == 8 ? sa_regs[9] : (step*4 == 4 ? sa_regs[5] : sa_regs[1]);
      #pragma unroll for (int block = 0; block < 4; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[block*2048 + (tid.x>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &b_values_packed[block*16]);
        #pragma unroll for (int i = 0; i < 2; ++i) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8), a_regs_packed + (i*32 + 64)/2, b_values_packed + block*32/2, acc + (i*32 + block*8), sfa_package[0], sfb_package[block*2], 0, i, 0, 1);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8 + 4), a_regs_packed + (i*32 + 64)/2, b_values_packed + (block*32 + 16)/2, acc + (i*32 + block*8 + 4), sfa_package[0], sfb_package[block*2 + 1], 0, i, 0, 1);
        }
      }
      sfa_package[0] = step*4 == 8 ? sa_regs[10] : (step*4 == 4 ? sa_regs[6] : sa_regs[2]);
      #pragma unroll for (int block = 0; block < 4; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[block*2048 + (tid.x>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((tid.x&3)>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &b_values_packed[block*16]);
        #pragma unroll for (int i = 0; i < 2; ++i) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8), a_regs_packed + (i*32 + 128)/2, b_values_packed + block*32/2, acc + (i*32 + block*8), sfa_package[0], sfb_package[block*2], 0, i, 0, 2);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8 + 4), a_regs_packed + (i*32 + 128)/2, b_values_packed + (block*32 + 16)/2, acc + (i*32 + block*8 + 4), sfa_package[0], sfb_package[block*2 + 1], 0, i, 0, 2);
        }
      }
      sfa_package[0] = step*4 == 8 ? sa_regs[11] : (step*4 == 4 ? sa_regs[7] : sa_regs[3]);
      #pragma unroll for (int block = 0; block < 4; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[block*2048 + (tid.x>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &b_values_packed[block*16]);
        #pragma unroll for (int i = 0; i < 2; ++i) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8), a_regs_packed + (i*32 + 192)/2, b_values_packed + block*32/2, acc + (i*32 + block*8), sfa_package[0], sfb_package[block*2], 0, i, 0, 3);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8 + 4), a_regs_packed + (i*32 + 192)/2, b_values_packed + (block*32 + 16)/2, acc + (i*32 + block*8 + 4), sfa_package[0], sfb_package[block*2 + 1], 0, i, 0, 3);
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 32; ++i) {
    *(float2*)(C + (bid.y*4096 + (i>>4)*2048 + (i&1)*1024 + (tid.x>>2)*128 + bid.x*64 + ((i&15)>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
