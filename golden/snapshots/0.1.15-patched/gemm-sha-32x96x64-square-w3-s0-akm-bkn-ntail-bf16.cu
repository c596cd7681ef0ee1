#include <tl_templates/cuda/{instruction/mma_block_scale.h, copy.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(96, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, bfloat16_t* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* b = (void*)((char*)buf_dyn_shmem);
  void* a = (void*)((char*)buf_dyn_shmem + 3072);
  void* sb = (void*)((char*)buf_dyn_shmem + 4096);
  void* sa = (void*)((char*)buf_dyn_shmem + 4480);
  float acc[32];
  #pragma unroll for (int i = 0; i < 8; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  for (int step = 0; step < 3; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 11; ++i) {
      if (i*3 + (tid.x>>5) < 32) {
        *(fp4_e2_2_t*)((fp4_e2_t*)a + (i*96 + tid.x)) = *(fp4_e2_2_t*)(A + (step*2048 + i*192 + (tid.x>>4)*32 + bid.y*16 + (tid.x&15)));
      }
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 2; ++i) {
      fp4_e2_t broadcast_var = fp4_e2_t(0.0f);
      fp4_e2_32_t condval;
      if (bid.x*3 + tid.x%3 < 5) {
        condval = *(fp4_e2_32_t*)(B + (step*5120 + i*2560 + tid.x/3*80 + bid.x*48 + tid.x%3*16));
      } else {
        condval = broadcast<fp4_e2_32_t>(make_fp4_vec<fp4_e2_2_t>(broadcast_var, broadcast_var));
      }
      *(fp4_e2_32_t*)((fp4_e2_t*)b + (i*1536 + tid.x*16)) = condval;
    }
    if (tid.x < 32) {
      ((uint*)sa)[tid.x] = SA[bid.y*96 + tid.x*3 + step];
    }
    __syncthreads();
    uint condval;
    if (bid.x*3 + (tid.x>>5) < 5) {
      condval = SB[bid.x*288 + tid.x*3 + step];
    } else {
      condval = (uint)0;
    }
    ((uint*)sb)[tid.x] = condval;
    {
      uint sfa_package[1];
      uint sfb_package[1];
      fp4_e2_2_t a_values_packed[32];
      fp4_e2_2_t b_values_packed[32];
      sfa_package[0] = ((uint*)sa)[(tid.x&3)*8 + ((tid.x&31)>>2)];
      __syncthreads();
      sfb_package[0] = ((uint*)sb)[(tid.x>>5)*32 + (tid.x&3)*8 + ((tid.x&31)>>2)];
      #pragma unroll for (int block = 0; block < 2; ++block) {
        #pragma unroll for (int r = 0; r < 4; ++r) {
          __syncwarp();
          {
            uint gathered[1];
            gathered[0] = (uint)0;
            #pragma unroll for (int k = 0; k < 8; ++k) {
              gathered[0] = (gathered[0]>>(uint)4)|((load_shared_32(&((fp4_e2_t*)a)[(r>>1)*512 + (tid.x&3)*128 + (k>>2)*64 + ((k&3)^(tid.x&3))*16 + block*8 + (r&1)*4])>>(uint)(((tid.x&31)>>2)*4))<<(uint)28);
            }
            gathered[0] = (tid.x&1) == 1 ? ((gathered[0]&(uint)252645135)<<(uint)4)|((gathered[0]>>(uint)4)&(uint)252645135) : gathered[0];
            gathered[0] = ((tid.x&3)>>1) == 1 ? ((gathered[0]&(uint)16711935)<<(uint)8)|((gathered[0]>>(uint)8)&(uint)16711935) : gathered[0];
            uint v_ = gathered[0];
            *(fp4_e2_8_t*)(a_values_packed + (block*16 + r*4)) = *(fp4_e2_8_t *)&v_;
          }
        }
      }
      #pragma unroll for (int block = 0; block < 2; ++block) {
        #pragma unroll for (int r = 0; r < 4; ++r) {
          __syncwarp();
          {
            uint gathered[1];
            gathered[0] = (uint)0;
            #pragma unroll for (int k = 0; k < 8; ++k) {
              gathered[0] = (gathered[0]>>(uint)4)|((load_shared_32(&((fp4_e2_t*)b)[(r&1)*1536 + (tid.x&3)*384 + (k>>2)*192 + ((k&3)^(tid.x&3))*48 + (tid.x>>5)*16 + block*8 + (r>>1)*4])>>(uint)(((tid.x&31)>>2)*4))<<(uint)28);
            }
            gathered[0] = (tid.x&1) == 1 ? ((gathered[0]&(uint)252645135)<<(uint)4)|((gathered[0]>>(uint)4)&(uint)252645135) : gathered[0];
            gathered[0] = ((tid.x&3)>>1) == 1 ? ((gathered[0]&(uint)16711935)<<(uint)8)|((gathered[0]>>(uint)8)&(uint)16711935) : gathered[0];
            uint v_ = gathered[0];
            *(fp4_e2_8_t*)(b_values_packed + (block*16 + r*4)) = *(fp4_e2_8_t *)&v_;
          }
        }
        #pragma unroll for (int i = 0; i < 2; ++i) {
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + block*8), a_values_packed + i*32/2, b_values_packed + block*32/2, acc + (i*16 + block*8), sfa_package[0], sfb_package[0], 0, i, 0, block*2);
          mma<kMxf4nvf4, 4, kUE4M3>(acc + (i*16 + block*8 + 4), a_values_packed + i*32/2, b_values_packed + (block*32 + 16)/2, acc + (i*16 + block*8 + 4), sfa_package[0], sfb_package[0], 0, i, 0, block*2 + 1);
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 16; ++i) {
    bfloat16_t C_local_cast[2];
    if (bid.x*3 + (tid.x>>5) < 5) {
      uint1 _;
      float2 v_ = *(float2*)(acc + i*2);
      ((__nv_bfloat162*)&_)[0] = __float22bfloat162_rn(((float2*)&v_)[0]);
      *(uint1*)(C_local_cast) = _;
      *(uint1*)(C + (bid.y*5120 + (i>>3)*2560 + (i&1)*1280 + ((tid.x&31)>>2)*160 + bid.x*96 + (tid.x>>5)*32 + ((i&7)>>1)*8 + (tid.x&3)*2)) = *(uint1*)(C_local_cast);
    }
  }
}
