"""The number formats, against ml_dtypes and against the definition of each rounding mode."""

import ml_dtypes
import numpy as np
import pytest

from runners import formats
from runners.formats import BF16, E2M1, E2M3, E3M2, E4M3, E5M2, F16, F32, TF32, UE4M3, UE8M0

PEERS = {
    E2M1: ml_dtypes.float4_e2m1fn,
    E2M3: ml_dtypes.float6_e2m3fn,
    E3M2: ml_dtypes.float6_e3m2fn,
    E4M3: ml_dtypes.float8_e4m3fn,
    E5M2: ml_dtypes.float8_e5m2,
    BF16: ml_dtypes.bfloat16,
    F16: np.float16,
}


def each(choices):
    return pytest.mark.parametrize("format", choices, ids=lambda format: format.name)


def grid(format):
    """The finite values that are not negative, in order."""
    return format.decode(np.arange((format.largest_code >> format.padding) + 1) << format.padding)


def samples(format):
    """Seeded float32 values: those of the format, ties, their neighbours and values between, of both signs."""
    rng, values = np.random.default_rng(1), grid(format)
    i = rng.integers(0, len(values) - 1, 4000)
    picked = (values[i] + (values[i + 1] - values[i]) * rng.choice([0, 0.5, 0.3, 0.8], i.size)).astype(np.float32)
    picked = np.concatenate([picked, np.nextafter(picked, 0), np.nextafter(picked, np.inf)])
    return picked * rng.choice(np.float32([-1, 1]), picked.size)


@each([*PEERS, UE8M0])
def test_every_code_decodes_as_in_ml_dtypes(format):
    codes = np.arange(1 << format.bits).astype(format.storage)
    with np.errstate(invalid="ignore"):
        wanted = codes.view(PEERS.get(format, ml_dtypes.float8_e8m0fnu)).astype(np.float64)
    np.testing.assert_array_equal(format.decode(codes), wanted)
    assert (np.signbit(format.decode(codes)) == np.signbit(wanted))[~np.isnan(wanted)].all()


@each(PEERS)
def test_rounding_to_nearest_is_that_of_ml_dtypes(format):
    values = samples(format)
    wanted = values.astype(PEERS[format]).view(format.storage)
    np.testing.assert_array_equal(format.encode(values), wanted)
    np.testing.assert_array_equal(format.encode(values, saturate=True), wanted)


@each([*PEERS, TF32])
def test_directed_rounding_picks_the_right_neighbour(format):
    values, line = samples(format), np.concatenate([-grid(format)[:0:-1], grid(format)])
    below, above = line[np.searchsorted(line, values, "right") - 1], line[np.searchsorted(line, values, "left")]
    away = np.where(values - below == above - values, values > 0, values - below > above - values)
    wanted = {"rm": below, "rp": above, "rz": np.where(values > 0, below, above), "rna": np.where(away, above, below)}
    for rounding, result in wanted.items():
        np.testing.assert_array_equal(format.decode(format.encode(values, rounding)), result, rounding)


@each([*PEERS, TF32, UE4M3, UE8M0])
def test_finite_values_survive_a_round_trip(format):
    np.testing.assert_array_equal(format.decode(format.encode(grid(format))), grid(format))


def test_float64_is_rounded_once():
    assert BF16.decode(BF16.encode(1 + 2.0**-8 + 2.0**-40)) == 1 + 2.0**-7


@pytest.mark.parametrize(
    ("format", "rounding", "saturate", "wanted"),
    [
        (F16, "rn", False, [0x7C00, 0xFC00, 0x7C00, 0x7FFF]),
        (F16, "rz", False, [0x7BFF, 0xFBFF, 0x7C00, 0x7FFF]),
        (F32, "rm", False, [0x7F7FFFFF, 0xFF800000, 0x7F800000, 0x7FFFFFFF]),
        (E5M2, "rn", True, [0x7B, 0xFB, 0x7B, 0x7F]),
        (E4M3, "rn", True, [0x7E, 0xFE, 0x7E, 0x7F]),
        (E4M3, "rn", False, [0x7F, 0xFF, 0x7F, 0x7F]),
        (E2M1, "rn", False, [0x7, 0xF, 0x7, 0x7]),
        (UE8M0, "rp", True, [0xFE, 0xFE, 0xFE, 0xFF]),
        (UE8M0, "rp", False, [0xFF, 0xFF, 0xFF, 0xFF]),
    ],
)
def test_overflow_infinity_and_nan(format, rounding, saturate, wanted):
    assert format.encode([1e300, -1e300, np.inf, -np.nan], rounding, saturate=saturate).tolist() == wanted


def test_ue4m3_ignores_bit_7():
    np.testing.assert_array_equal(UE4M3.decode(np.arange(256)), np.abs(E4M3.decode(np.arange(256))))


def test_ue8m0_has_no_zero():
    assert UE8M0.encode([0, 2.0**-140, 2.0**-127, 1.5 * 2.0**-127, 3], "rp").tolist() == [0, 0, 0, 1, 129]
    assert UE8M0.encode([0, 1.5 * 2.0**-127, 3], "rz").tolist() == [0, 0, 128]


def test_nibbles_are_packed_low_first():
    packed = np.array([[0x21, 0xF0]], np.uint8)
    assert formats.unpack_nibbles(packed).tolist() == [[1, 2, 0, 15]]
    np.testing.assert_array_equal(formats.pack_nibbles(formats.unpack_nibbles(packed)), packed)
