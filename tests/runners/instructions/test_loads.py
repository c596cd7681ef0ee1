from tests.runners.instructions.lanewise import lanewise

PROBES = [
    lanewise(
        f"widths-in-{space}",
        *(
            template.replace("SPACE", space)
            for template in (
                "st.SPACE.b64 [%own_SPACE], any_b64; ld.SPACE.<u8,s8,u16,s16> T/<32,64>, [%own_SPACE+2]",
                "st.SPACE.b64 [%own_SPACE], any_b64; ld.SPACE.<u32,s32> T/64, [%own_SPACE+4]",
                "st.SPACE.b64 [%own_SPACE], any_b64; st.SPACE.<u8,u16> [%own_SPACE+2], any_b32; "
                "ld.SPACE.b64 T, [%own_SPACE]",
                "st.SPACE.v4.b32 [%own_SPACE], {any_b32, any_b32, any_b32, 9}; ld.SPACE.v2.b64 {T, T}, [%own_SPACE]",
                "st.SPACE.v4.b16 [%own_SPACE], {b16, b16, b16, b16}; "
                "ld.SPACE.v4.s8 {T/16, T/16, T/16, T/16}, [%own_SPACE]",
            )
        ),
        lanes=32,
    )
    for space in ("global", "shared")
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
