#include <tl_templates/cuda/{instruction/mma_block_scale.h, copy.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(64, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, float* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* a = (void*)((char*)buf_dyn_shmem);
  void* b = (void*)((char*)buf_dyn_shmem + 6144);
  void* sa = (void*)((char*)buf_dyn_shmem + 12288);
  void* sb = (void*)((char*)buf_dyn_shmem + 13056);
  float acc[64];
  fp4_e2_2_t a_regs_packed[96];
  #pragma unroll for (int i = 0; i < 16; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  for (int step = 0; step < 3; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 6; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)a + (i*1024 + tid.x*16)) = *(fp4_e2_32_t*)(A + (step*12288 + i*2048 + (tid.x>>1)*64 + bid.y*32 + (tid.x&1)*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 6; ++i) {
      *(fp4_e2_32_t*)((fp4_e2_t*)b + ((i*32 + (tid.x>>1))%3*2048 + (i*32 + (tid.x>>1))/3*32 + (((i*8 + (tid.x>>3))%6/3 + (tid.x&1))&1)*16)) = *(fp4_e2_32_t*)(B + (bid.x*18432 + (i*32 + (tid.x>>1))/3*288 + step*96 + (i*64 + tid.x)%6*16));
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 3; ++i) {
      ((uint*)sa)[i*64 + tid.x] = SA[bid.y*576 + (i*64 + tid.x)/3*9 + step*3 + (i*64 + tid.x)%3];
    }
    #pragma unroll for (int i = 0; i < 3; ++i) {
      ((uint*)sb)[i*64 + tid.x] = SB[bid.x*576 + (i*64 + tid.x)/3*9 + step*3 + (i*64 + tid.x)%3];
    }
    {
      fp4_e2_2_t a_block_packed[16];
      __syncthreads();
      #pragma unroll for (int block = 0; block < 2; ++block) {
        #pragma unroll for (int r = 0; r < 4; ++r) {
          __syncwarp();
          {
            uint gathered[1];
            gathered[0] = (uint)0;
            #pragma unroll for (int k = 0; k < 8; ++k) {
              gathered[0] = (gathered[0]>>(uint)4)|((load_shared_32(&((fp4_e2_t*)a)[(r>>1)*1024 + (tid.x&3)*256 + (k>>2)*128 + ((k&3)^(tid.x&3))*32 + (tid.x>>5)*16 + block*8 + (r&1)*4])>>(uint)(((tid.x&31)>>2)*4))<<(uint)28);
            }
            gathered[0] = (tid.x&1) == 1 ? ((gathered[0]&(uint)252645135)<<(uint)4)|((gathered[0]>>(uint)4)&(uint)252645135) : gathered[0];
            gathered[0] = ((tid.x&3)>>1) == 1 ? ((gathered[0]&(uint)16711935)<<(uint)8)|((gathered[0]>>(uint)8)&(uint)16711935) : gathered[0];
            uint v_ = gathered[0];
            *(fp4_e2_8_t*)(a_block_packed + r*4) = *(fp4_e2_8_t *)&v_;
          }
        }
        *(fp4_e2_32_t*)(a_regs_packed + block*16) = *(fp4_e2_32_t*)(a_block_packed);
      }
      repeat 2 {
        #pragma unroll for (int block = 0; block < 2; ++block) {
          #pragma unroll for (int r = 0; r < 4; ++r) {
            __syncwarp();
            {
              uint gathered[1];
              gathered[0] = (uint)0;
              #pragma unroll for (int k = 0; k < 8; ++k) {
                gathered[0] = (gathered[0]>>(uint)4)|((load_shared_32(&((fp4_e2_t*)a)[(r>>1)*1024 + (tid.x&3)*256 + (k>>2)*128 + ((k&3)^(tid.x&3))*32 + (tid.x>>5)*16 + block*8 + (r&1)*4 + {2048, 4096}])>>(uint)(((tid.x&31)>>2)*4))<<(uint)28);
              }
              gathered[0] = (tid.x&1) == 1 ? ((gathered[0]&(uint)252645135)<<(uint)4)|((gathered[0]>>(uint)4)&(uint)252645135) : gathered[0];
              gathered[0] = ((tid.x&3)>>1) == 1 ? ((gathered[0]&(uint)16711935)<<(uint)8)|((gathered[0]>>(uint)8)&(uint)16711935) : gathered[0];
              uint v_ = gathered[0];
              *(fp4_e2_8_t*)(a_block_packed + r*4) = *(fp4_e2_8_t *)&v_;
            }
          }
          *(fp4_e2_32_t*)(a_regs_packed + (block*16 + {32, 64})) = *(fp4_e2_32_t*)(a_block_packed);
        }
      }
    }
    {
      uint sfa_package[1];
      uint sfb_package[2];
      fp4_e2_2_t b_values_packed[64];
      sfa_package[0] = ((uint*)sa)[(tid.x>>5)*96 + (tid.x&3)*24 + ((tid.x&31)>>2)*3];
      #pragma unroll for (int p = 0; p < 2; ++p) {
        sfb_package[p] = ((uint*)sb)[p*96 + (tid.x&3)*24 + ((tid.x&31)>>2)*3];
      }
      #pragma unroll for (int block = 0; block < 4; ++block) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[block*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16], &b_values_packed[block*16]);
        #pragma unroll for (int i = 0; i < 2; ++i) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8), a_regs_packed + i*32/2, b_values_packed + block*32/2, acc + (i*32 + block*8), sfa_package[0], sfb_package[(block>>1)], 0, i, 0, (block&1)*2);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8 + 4), a_regs_packed + i*32/2, b_values_packed + (block*32 + 16)/2, acc + (i*32 + block*8 + 4), sfa_package[0], sfb_package[(block>>1)], 0, i, 0, (block&1)*2 + 1);
        }
      }
      repeat 2 {
        sfa_package[0] = ((uint*)sa)[(tid.x>>5)*96 + (tid.x&3)*24 + ((tid.x&31)>>2)*3 + {1, 2}];
        #pragma unroll for (int p = 0; p < 2; ++p) {
          sfb_package[p] = ((uint*)sb)[p*96 + (tid.x&3)*24 + ((tid.x&31)>>2)*3 + {1, 2}];
        }
        #pragma unroll for (int block = 0; block < 4; ++block) {
          ptx_ldmatrix_x4(&((fp4_e2_t*)b)[block*512 + ((tid.x&31)>>4)*256 + (tid.x&7)*32 + ((((tid.x&15)>>3) + ((tid.x&7)>>2))&1)*16 + {2048, 4096}], &b_values_packed[block*16]);
          #pragma unroll for (int i = 0; i < 2; ++i) {
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8), a_regs_packed + (i*32 + {64, 128})/2, b_values_packed + block*32/2, acc + (i*32 + block*8), sfa_package[0], sfb_package[(block>>1)], 0, i, 0, (block&1)*2);
            mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*32 + block*8 + 4), a_regs_packed + (i*32 + {64, 128})/2, b_values_packed + (block*32 + 16)/2, acc + (i*32 + block*8 + 4), sfa_package[0], sfb_package[(block>>1)], 0, i, 0, (block&1)*2 + 1);
          }
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 32; ++i) {
    *(float2*)(C + (bid.y*8192 + (tid.x>>5)*4096 + (i>>4)*2048 + (i&1)*1024 + ((tid.x&31)>>2)*128 + bid.x*64 + ((i&15)>>1)*8 + (tid.x&3)*2)) = *(float2*)(acc + i*2);
  }
}
