from tests.runners.instructions.lanewise import lanewise

PROBES = [
    lanewise(
        "between-integers",
        "cvt.<u16,s32,u64,s64>.<u8,s8,s16,u32,s64> R, T",
        "cvt.sat.<u8,s8,u16,s16,u32>.<s32,u64,s64> R, T",
        "cvt.<s8,u8,s16>.s32 R/32, T",
        "cvt.<s32,u32>.<s8,u8,s16> R, T/32",
        "cvt.s64.s32 R, T/64",
        "cvt.pack.sat.<u16,s16>.s32 b32, s32, s32",
        "cvt.pack.sat.<u8,s8,u4,s4,s2>.s32.b32 b32, s32, s32, b32",
    ),
    lanewise(
        "floats-and-integers",
        "cvt.<rni,rzi,rmi,rpi>.s32.<f32,f16,f64> R, T",
        "cvt.rzi.<u8,s8,u16,s16,u32,u64,s64>.<f32,f64,f16> R, T",
        "cvt.rni.<s16,s32,u32,s64>.bf16 R, T",
        "cvt.rpi.ftz.s32.f32 R, T",
        "cvt.rni.sat.s8.f32 R/32, T",
        "cvt.<rn,rz,rm,rp>.<f32.s32,f32.u64,f64.s64,f16.s32,bf16.u32> R, T",
        "cvt.rn.<f32.u32,f32.s64,f32.s16,f32.u8,f64.u32,f64.u64,f16.s8,f16.u16,bf16.s16,sat.f32.s32> R, T",
    ),
    lanewise(
        "between-floats",
        "cvt.<rn,rz,rm,rp>.<f16.f32,bf16.f32,f32.f64> R, T",
        "cvt.rn.<f16.f64,bf16.f64,f16.bf16,bf16.f16,ftz.f32.f64,ftz.f16.f32,sat.f16.f32> R, T",
        "cvt.<rn,rz>.<relu,satfinite>.<f16,bf16>.f32 R, T",
        "cvt.<f32.f16,f32.bf16,f64.f32,f64.f16,f64.bf16,ftz.f64.f32,ftz.f32.f32,sat.f32.f32,sat.f32.f16> R, T",
        "cvt.<rni,rzi,rmi,rpi>.<f32.f32,f16.f16> R, T",
        "cvt.<rni.f64.f64,rmi.ftz.f32.f32,rni.bf16.bf16> R, T",
        "cvt.<rna,rna.satfinite,rn,rz,rn.relu>.tf32.f32 R, T",
        "cvt.<rn,rz,rn.relu,rn.satfinite>.<f16x2,bf16x2>.f32 R, T, T",
    ),
    lanewise(
        "fp8",
        "cvt.rn.satfinite<,.relu>.<e4m3x2,e5m2x2>.f32 R, T, <T,1.0>",
        "cvt.rn.satfinite.<e4m3x2,e5m2x2>.f16x2 R, T",
        "cvt.rn<,.relu>.f16x2.<e4m3x2,e5m2x2> R, every_b16",
    ),
    # Hopper lacks these, so there they run as the stand-in's replacements: a second implementation, not the hardware.
    lanewise(
        "fp4",
        "cvt.rn.satfinite<,.relu>.e2m1x2.f32 R, T, <T,1.0>",
        "cvt.rn<,.relu>.f16x2.e2m1x2 R, every_b8",
    ),
    lanewise(
        "ue8m0",
        "cvt.<rz,rp><,.satfinite>.ue8m0x2.f32 R, T, 1.0",
        "cvt.<rz,rp>.satfinite.ue8m0x2.bf16x2 R, T",
        "cvt.rn.bf16x2.ue8m0x2 R, every_b16",
    ),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
