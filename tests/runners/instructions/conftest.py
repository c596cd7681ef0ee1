import functools

import pytest

from runners import cpu, gpu
from tests.runners.instructions.recording import recorded


@functools.cache
def _why_no_gpu():
    try:
        gpu.device()
    except gpu.NoDevice as reason:
        return str(reason)
    return None


@pytest.fixture(params=["recording", pytest.param("gpu", marks=pytest.mark.gpu)])
def differences(request):
    """Lists how the CPU runner differs on a probe: from the recording, and from this machine's GPU if it has one."""
    if request.param == "gpu" and _why_no_gpu():
        pytest.skip(_why_no_gpu())

    def compare(probe):
        hardware = probe.run(gpu) if request.param == "gpu" else recorded(probe)
        return "\n".join(probe.differences(probe.run(cpu), hardware))

    return compare


def pytest_generate_tests(metafunc):
    if "probe" in metafunc.fixturenames:
        metafunc.parametrize("probe", metafunc.module.PROBES, ids=lambda probe: probe.name)
