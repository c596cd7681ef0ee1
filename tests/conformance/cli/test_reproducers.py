"""Every reproducer gets its finding from the stock passes, and what the patched passes promise."""

import pytest

from runners.findings import QUALITY_KINDS
from tests.command import KERNELS, kinds, results, tilegate

# Name: the finding under stock, and under the patched passes.
FINDINGS = {
    "register_a": (None, None),
    "register_a_swizzled": (None, None),
    "register_a_k128": ("race", None),
    "fragment_scales_copied": ("uninitialised", None),
    "untransposed_b": ("misaligned", None),
    "resident_kmajor_scales": ("mismatch", None),
    "four_stages": ("shared-limit", "rejected"),
    "two_blocks_per_sm": ("register-budget", None),
    "padded_tile": ("uninitialised", "uninitialised"),
    "one_nibble_per_thread": ("race", "race"),
}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    by_passes = {}
    for passes in ("stock", "patched"):
        output = tmp_path_factory.mktemp(passes) / "out.json"
        files = [KERNELS / f"{name}.py" for name in FINDINGS]
        assert tilegate("check", *files, "--passes", passes, "--jobs", 1, "--json", output).returncode == 1
        by_passes[passes] = results(output)
    return by_passes


@pytest.mark.parametrize("name", FINDINGS)
@pytest.mark.parametrize("passes", ["stock", "patched"])
def test_the_finding(checked, passes, name):
    result, expected = checked[passes][name], FINDINGS[name][passes == "patched"]
    found = kinds(result) - QUALITY_KINDS
    if expected:
        assert result["verdict"] == "fail"
        assert expected in found
    else:
        assert (result["verdict"], found, result["compared"]) == ("pass", set(), True)


def test_register_a_is_released_with_loads_in_flight_unless_patched(checked):
    (warning,), patched = (checked[passes]["register_a"]["warnings"] for passes in checked)
    assert warning.startswith("unfenced refill of a:")
    assert patched == []


def test_register_a_has_a_tenth_of_the_bank_conflicts_when_patched(checked):
    stock, patched = (checked[passes]["register_a"]["metrics"]["bank_conflicts"] for passes in checked)
    assert stock > 1000
    assert patched * 10 <= stock
