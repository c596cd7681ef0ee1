from tests.runners.instructions.lanewise import lanewise

PROBES = [
    lanewise(
        "integer-arithmetic",
        "<add,sub,min,max>.<s16,u16,s32,u32,s64,u64> T, T, T",
        "<add,sub>.sat.s32 T, T, T",
        "<add,min,max>.<s16x2,u16x2> T, T, T",
        "<min,max>.relu.<s32,s16x2> T, T, T",
        "<abs,neg>.<s16,s32,s64> T, T",
        "sad.<s32,u32> T, T, T, T",
        "<div,rem>.<s16,u16,s32,u32,s64,u64> T, T, nonzero_T",
        "add.s32 T, T, <-5,0x80000000>",
    ),
    lanewise(
        "integer-products",
        "mul.<lo,hi>.<s16,u16,s32,u32,s64,u64> T, T, T",
        "mad.<lo,hi>.<s16,s32,u32,s64> T, T, T, T",
        "mul.wide.<s16,u16> b32, T, T",
        "mul.wide.<s32,u32> b64, T, <T,-3>",
        "mad.wide.<s32,u32> b64, T, T, b64",
        "<mad,mad24>.hi.sat.s32 T, T, T, T",
        "mul24.<lo,hi>.<s32,u32> T, T, T",
        "mad24.lo.s32 T, T, T, T",
        "<dp4a,dp2a.lo,dp2a.hi>.<s32,u32>.<s32,u32> b32, b32, b32, b32",
    ),
    lanewise(
        "carry-chains",
        "add.cc.u32 T, T, T; addc.cc.u32 T, T, T; addc.u32 T, 0, 0",
        "sub.cc.u32 T, T, T; subc.cc.u32 T, T, T; subc.u32 T, 0, 0",
        "add.cc.s64 T, T, T; addc.s64 T, 0, 0",
        "sub.cc.u64 T, T, T; subc.u64 T, 0, 0",
        "sub.cc.u32 T, T, T; addc.u32 T, 0, 0",
        "add.cc.u32 T, T, T; subc.u32 T, 0, 0",
        "mad.lo.cc.u32 T, T, T, T; madc.hi.cc.<u32,s32> T, T, T, T; madc.lo.u32 T, T, T, T",
    ),
    lanewise(
        "integer-comparisons",
        "setp.<eq,ne,lt,le,gt,ge>.<s16,s32,u32,s64> pred, T, T",
        "setp.<lo,ls,hi,hs>.<u16,u64> pred, T, T",
        "setp.lt.<and,or,xor>.s32 pred|pred, T, T, <,!>pred",
        "setp.ne.b32 pred|pred, T, T",
        "set.lt.<u32,f32>.<s32,u64> R, T, T",
        "set.ge.and.s32.u32 R, T, T, pred",
    ),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
