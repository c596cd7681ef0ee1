from tests.runners.instructions.lanewise import lanewise

ORDERS = "<eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan>"

PROBES = [
    lanewise(
        "f32-arithmetic",
        "<add,mul,div>.<rn,rz,rm,rp><,.ftz>.f32 T, T, T",
        "sub.<rn,rm>.f32 T, T, T",
        "<add,mul>.sat.f32 T, T, T",
        "fma.<rn,rz,rm,rp><,.ftz>.f32 T, T, T, T",
        "<fma.rn.sat,mad.rn>.f32 T, T, T, T",
        "<rcp,sqrt>.<rn,rz,rm,rp,rn.ftz>.f32 T, T",
        "<abs,neg><,.ftz>.f32 T, T",
        "copysign.f32 T, T, T",
        "<min,max><,.ftz,.NaN,.xorsign.abs>.f32 T, T, T",
    ),
    lanewise(
        "underflow",
        "<mul.rn,mul.rp,mul.rz>.ftz.f32 T, least_T, unit_T",
        "div.rn.ftz.f32 T, least_T, unit_T",
        "fma.rn<,.ftz>.f32 T, least_T, unit_T, 0f00000000",
        "mul<,.ftz>.f16 T, least_T, unit_T",
        "cvt.rn.ftz.f32.f64 R, least_T",
        lanes=96,
    ),
    lanewise(
        "f64-arithmetic",
        "<add,mul,div>.<rn,rz,rm>.f64 T, T, T",
        "<sub.rp,min,max,copysign>.f64 T, T, T",
        "fma.<rn,rp>.f64 T, T, T, T",
        "<rcp.rn,rcp.rz,sqrt.rn,sqrt.rp,abs,neg>.f64 T, T",
    ),
    lanewise(
        "16-bit-arithmetic",
        "<add,sub,mul,min,max>.<f16,f16x2,bf16,bf16x2> T, T, T",
        "<add,mul>.<ftz,sat>.f16 T, T, T",
        "fma.rn<,.relu>.<f16,f16x2,bf16,bf16x2> T, T, T, T",
        "fma.rn.<ftz,sat>.f16 T, T, T, T",
        "<abs,neg>.<f16,ftz.f16,f16x2,bf16,bf16x2> T, T",
        "max.<NaN,xorsign.abs>.<f16,bf16x2> T, T, T",
    ),
    lanewise(
        "float-comparisons",
        f"setp.{ORDERS}.<f32,f16> pred, T, T",
        "setp.<eq,ltu>.<ftz.f32,ftz.f16,f64,bf16> pred, T, T",
        "setp.gt.f32 pred|pred, T, T",
        "setp.lt.<f16x2,bf16x2> pred|pred, T, T",
        "setp.geu.or.f16x2 pred|pred, T, T, !pred",
        "set.<lt,neu>.<u32.f32,f32.f32,f16.f32,f16.f16,u16.f16,u32.bf16,f16x2.f16x2,u32.f16x2,bf16x2.bf16x2> R, T, T",
        "testp.<finite,infinite,number,notanumber,normal,subnormal>.<f32,f64> pred, T",
    ),
    # The bounds of the PTX ISA as relative and absolute errors, with half a unit more for the CPU's own rounding.
    lanewise(
        "approximations",
        ("ex2.approx<,.ftz>.f32 T, T", (2.5 * 2**-23, 2**-148)),
        ("lg2.approx<,.ftz>.f32 T, T", (2**-22 + 2**-24, 2**-22)),
        ("<sin,cos>.approx<,.ftz>.f32 T, angle", (2**-24, 2**-20.5)),
        ("tanh.approx.f32 T, T", (2**-11 + 2**-24, 0)),
        ("<rcp,sqrt>.approx<,.ftz>.f32 T, T", (1.5 * 2**-23, 2**-149)),
        ("rsqrt.approx<,.ftz>.f32 T, T", (2**-22.9 + 2**-24, 0)),
        ("div.<approx,full><,.ftz>.f32 T, T, T", (2.5 * 2**-23, 2**-148)),
        ("ex2.approx.<f16,f16x2> T, T", (2**-9.9 + 2**-11, 2**-24)),
        ("ex2.approx.ftz.<bf16,bf16x2> T, T", (2**-7 + 2**-8, 0)),
        ("tanh.approx.<f16,f16x2> T, T", (2**-11, 2**-10.987)),
        ("tanh.approx.<bf16,bf16x2> T, T", (2**-8, 2**-8)),
        ("<rcp,rsqrt>.approx.ftz.f64 T, T", (2**-19, 0)),  # these read and write only the upper 32 bits
    ),
    # Hopper lacks these, so there they run as the stand-in's replacements: a second implementation, not the hardware.
    lanewise(
        "blackwell-arithmetic",
        "<add.rn,sub.rz,mul.rn.ftz>.f32x2 T, T, T",
        "fma.rn.f32x2 T, T, T, T",
        "<min,max,max.NaN,max.abs>.f32 T, T, T, T",
        "<add,sub>.rn.f32.<f16,bf16> R, T, R",
        "fma.rn.f32.<f16,bf16> R, T, T, R",
    ),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
