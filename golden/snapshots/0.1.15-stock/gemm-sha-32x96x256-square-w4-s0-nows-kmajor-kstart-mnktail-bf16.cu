#include <tl_templates/cuda/{instruction/mma_block_scale.h, cuda_fp4.h, reduce.h, scan.h, ldsm.h, threadblock_swizzle.h, debug.h}>
#ifdef ENABLE_BF16
#include <tl_templates/cuda/{cuda_bf16_fallbacks.cuh}>
#endif
extern "C" __global__ void __launch_bounds__(128, 1) kernel_kernel(const fp4_e2_t* __restrict__ A, const fp4_e2_t* __restrict__ B, bfloat16_t* __restrict__ C, const uint* __restrict__ SA, const uint* __restrict__ SB) {
  extern __shared__ __align__(1024) uchar buf_dyn_shmem[];
  void* b = (void*)((char*)buf_dyn_shmem);
  void* a = (void*)((char*)buf_dyn_shmem + 12288);
  void* sb = (void*)((char*)buf_dyn_shmem + 16384);
  void* sa = (void*)((char*)buf_dyn_shmem + 17920);
  float acc[24];
  #pragma unroll for (int i = 0; i < 6; ++i) {
    float broadcast_var = 0.0f;
    *(float4*)(acc + i*4) = make_float4(broadcast_var, broadcast_var, broadcast_var, broadcast_var);
  }
  for (int step = 0; step < 3; ++step) {
    __syncthreads();
    #pragma unroll for (int i = 0; i < 2; ++i) {
      fp4_e2_t broadcast_var = fp4_e2_t(0.0f);
      fp4_e2_32_t condval;
      if (bid.y*32 + i*16 + (tid.x>>3) < 45 && step*8 + (tid.x&7) < 21) {
        condval = *(fp4_e2_32_t*)(A + (bid.y*10752 + i*5376 + (tid.x>>3)*336 + step*128 + (tid.x&7)*16));
      } else {
        condval = broadcast<fp4_e2_32_t>(make_fp4_vec<fp4_e2_2_t>(broadcast_var, broadcast_var));
      }
      *(fp4_e2_32_t*)((fp4_e2_t*)a + (i*2048 + (tid.x>>3)*128 + ((((tid.x&63)>>5) + ((tid.x&7)>>2))&1)*64 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16)) = condval;
    }
    __syncthreads();
    #pragma unroll for (int i = 0; i < 6; ++i) {
      fp4_e2_t broadcast_var = fp4_e2_t(0.0f);
      fp4_e2_32_t condval;
      if (bid.x*48 + i*8 + (tid.x>>4) < 91 && step*8 + (tid.x&7) < 21) {
        condval = *(fp4_e2_32_t*)(B + (bid.x*32256 + i*5376 + (tid.x>>3)*336 + step*128 + (tid.x&7)*16));
      } else {
        condval = broadcast<fp4_e2_32_t>(make_fp4_vec<fp4_e2_2_t>(broadcast_var, broadcast_var));
      }
      *(fp4_e2_32_t*)((fp4_e2_t*)b + (i*2048 + (tid.x>>3)*128 + ((((tid.x&63)>>5) + ((tid.x&7)>>2))&1)*64 + ((((tid.x&31)>>4) + ((tid.x&3)>>1))&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16)) = condval;
    }
    __syncthreads();
    ((uint*)sa)[tid.x] = SA[bid.y*384 + step*128 + tid.x];
    #pragma unroll for (int i = 0; i < 3; ++i) {
      ((uint*)sb)[i*128 + tid.x] = SB[bid.x*1152 + step*384 + i*128 + tid.x];
    }
    {
      fp4_e2_2_t A_local_packed[16];
      fp4_e2_2_t B_local_packed[48];
      uint SFA_local[1];
      uint SFB_local[2];
      fp4_e2_2_t A_local_packed_1[16];
      fp4_e2_2_t B_local_packed_1[48];
      uint SFA_local_1[1];
      uint SFB_local_1[2];
      __syncthreads();
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*2048 + (tid.x&15)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed[0]);
      #pragma unroll for (int i = 0; i < 3; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*6144 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[i*16]);
      }
      SFA_local[0] = ((uint*)sa)[((tid.x&63)>>5)*16 + (tid.x&1)*8 + ((tid.x&31)>>2)];
      #pragma unroll for (int g = 0; g < 2; ++g) {
        SFB_local[g] = ((uint*)sb)[(((tid.x>>6)*6 + (g*4 + (tid.x&3))%6)&3)*24 + ((tid.x&31)>>2)*3 + (((tid.x>>6)*3 + (((g*4 + (tid.x&3))%6)>>1))>>1)];
      }
      ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*2048 + (tid.x&15)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed_1[0]);
      #pragma unroll for (int i = 0; i < 3; ++i) {
        ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*6144 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((tid.x&7)>>2)*64 + ((((tid.x&3)>>1) + 1)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed_1[i*16]);
      }
      SFA_local_1[0] = ((uint*)sa)[((tid.x&63)>>5)*16 + (tid.x&1)*8 + ((tid.x&31)>>2) + 32];
      #pragma unroll for (int g = 0; g < 2; ++g) {
        SFB_local_1[g] = ((uint*)sb)[(((tid.x>>6)*6 + (g*4 + (tid.x&3))%6)&3)*24 + ((tid.x&31)>>2)*3 + (((tid.x>>6)*3 + (((g*4 + (tid.x&3))%6)>>1))>>1) + 96];
      }
      #pragma unroll for (int k_block = 0; k_block < 4; ++k_block) {
        if (k_block%2 == 0) {
          #pragma unroll for (int j = 0; j < 3; ++j) {
            #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + n8_half*4), A_local_packed + 0/2, B_local_packed + (j*32 + n8_half*16)/2, acc + (j*8 + n8_half*4), SFA_local[0], SFB_local[(j>>1)], 0, 0, 0, (j&1)*2 + n8_half);
            }
          }
          if (k_block < 2) {
            ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + k_block)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed[0]);
            #pragma unroll for (int i = 0; i < 3; ++i) {
              ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*6144 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + k_block)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed[i*16]);
            }
            SFA_local[0] = ((uint*)sa)[k_block*32 + ((tid.x&63)>>5)*16 + (tid.x&1)*8 + ((tid.x&31)>>2) + 64];
            #pragma unroll for (int g = 0; g < 2; ++g) {
              SFB_local[g] = ((uint*)sb)[k_block*96 + (((tid.x>>6)*6 + (g*4 + (tid.x&3))%6)&3)*24 + ((tid.x&31)>>2)*3 + (((tid.x>>6)*3 + (((g*4 + (tid.x&3))%6)>>1))>>1) + 192];
            }
          }
        } else {
          #pragma unroll for (int j = 0; j < 3; ++j) {
            #pragma unroll for (int n8_half = 0; n8_half < 2; ++n8_half) {
              mma<kMxf4nvf4, 4, kUE4M3>(acc + (j*8 + n8_half*4), A_local_packed_1 + 0/2, B_local_packed_1 + (j*32 + n8_half*16)/2, acc + (j*8 + n8_half*4), SFA_local_1[0], SFB_local_1[(j>>1)], 0, 0, 0, (j&1)*2 + n8_half);
            }
          }
          if (k_block < 2) {
            ptx_ldmatrix_x4(&((fp4_e2_t*)a)[((tid.x&63)>>5)*2048 + (tid.x&15)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + k_block)&1)*32 + ((((tid.x&31)>>4) + (tid.x&1))&1)*16], &A_local_packed_1[0]);
            #pragma unroll for (int i = 0; i < 3; ++i) {
              ptx_ldmatrix_x4(&((fp4_e2_t*)b)[(tid.x>>6)*6144 + i*2048 + ((tid.x&31)>>4)*1024 + (tid.x&7)*128 + ((((tid.x&7)>>2) + 1)&1)*64 + ((((tid.x&3)>>1) + k_block)&1)*32 + ((((tid.x&15)>>3) + (tid.x&1))&1)*16], &B_local_packed_1[i*16]);
            }
            SFA_local_1[0] = ((uint*)sa)[k_block*32 + ((tid.x&63)>>5)*16 + (tid.x&1)*8 + ((tid.x&31)>>2) + 64];
            #pragma unroll for (int g = 0; g < 2; ++g) {
              SFB_local_1[g] = ((uint*)sb)[k_block*96 + (((tid.x>>6)*6 + (g*4 + (tid.x&3))%6)&3)*24 + ((tid.x&31)>>2)*3 + (((tid.x>>6)*3 + (((g*4 + (tid.x&3))%6)>>1))>>1) + 192];
            }
          }
        }
      }
    }
  }
  #pragma unroll for (int i = 0; i < 12; ++i) {
    bfloat16_t C_local_cast[2];
    if (bid.y*32 + ((tid.x&63)>>5)*16 + (i&1)*8 + ((tid.x&31)>>2) < 45 && bid.x*48 + (tid.x>>6)*24 + (i>>1)*4 + (tid.x&3) < 91) {
      uint1 _;
      float2 v_ = *(float2*)(acc + i*2);
      ((__nv_bfloat162*)&_)[0] = __float22bfloat162_rn(((float2*)&v_)[0]);
      *(uint1*)(C_local_cast) = _;
      *(uint1*)(C + (bid.y*5824 + ((tid.x&63)>>5)*2912 + (i&1)*1456 + ((tid.x&31)>>2)*182 + bid.x*96 + (tid.x>>6)*48 + (i>>1)*8 + (tid.x&3)*2)) = *(uint1*)(C_local_cast);
    }
  }
}
