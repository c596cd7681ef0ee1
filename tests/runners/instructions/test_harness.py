"""The comparison notices what it should."""

import dataclasses

import numpy as np
import pytest

from tests.runners.instructions import recording
from tests.runners.instructions.lanewise import lanewise


def test_the_recording_holds_exactly_the_probes_and_names_its_device():
    header, results = recording.load()
    assert sorted(results) == sorted(probe.name for probe in recording.all_probes())
    assert header["device"].startswith("NVIDIA H") and header["driver"]


def test_a_changed_probe_needs_a_new_recording():
    probe = recording.all_probes()[0]
    for change in ({"body": probe.body + "\nbar.sync 0;"}, {"source": probe.source ^ 1}, {"threads": 64}):
        with pytest.raises(AssertionError, match="has changed since it was recorded"):
            recording.recorded(dataclasses.replace(probe, **change))


@pytest.mark.parametrize(
    ("template", "error", "noticed"),
    [("neg.f32 T, T", 1, True), (("neg.f32 T, T", (2**-22, 0)), 1, False), (("neg.f32 T, T", (2**-22, 0)), 3, True)],
)
def test_a_difference_names_the_instruction_and_its_inputs(template, error, noticed):
    probe = lanewise("example", template)
    hardware = np.ones(probe.result_bytes // 4, np.float32).view(np.uint8)
    cpu = hardware.copy()
    probe.answers[0].read(cpu)[2] += error
    wanted = ["neg.f32 T, T: 1 of 256 differ", f"  [2] 0x3f800000: CPU {0x3F800000 + error:#x}, GPU 0x3f800000"]
    assert probe.differences(cpu, hardware) == (wanted if noticed else [])
