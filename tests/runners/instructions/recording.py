"""Hopper's answers to every probe. On a machine with a Hopper GPU, this records them again:

python -m tests.runners.instructions.recording
"""

import functools
import importlib
import json
import sys
from pathlib import Path

import numpy as np

FORMAT = 1
PATH = Path(__file__).with_name("hopper.npz")
COMMAND = "python -m tests.runners.instructions.recording"


def all_probes():
    families = sorted(path.stem for path in Path(__file__).parent.glob("test_*.py"))
    modules = [importlib.import_module(f"tests.runners.instructions.{family}") for family in families]
    return [probe for module in modules for probe in getattr(module, "PROBES", ())]


@functools.cache
def load():
    """The header, and each probe's buffer `result` by name."""
    with np.load(PATH) as archive:
        results = dict(archive)
    header = json.loads(results.pop("header").tobytes())
    assert header["format"] == FORMAT, f"{PATH.name} has format {header['format']}; run `{COMMAND}` on Hopper"
    return header, results


def recorded(probe):
    header, results = load()
    assert header["digests"].get(probe.name) == probe.digest, (
        f"{probe.name} is new or has changed since it was recorded; run `{COMMAND}` on Hopper"
    )
    return results[probe.name]


def record(path=PATH):
    """Write the answers of every probe that runs. Returns the problems, if any."""
    from runners import gpu

    try:
        device = gpu.device()
    except gpu.NoDevice as reason:
        return [f"no GPU: {reason}"]
    if not device.stand_in:
        return [f"{device.name} is not a Hopper GPU"]
    header = {"format": FORMAT, "device": device.model, "driver": "CUDA {}.{}".format(*device.driver), "digests": {}}
    results, problems = {}, []
    for probe in all_probes():
        try:
            results[probe.name] = probe.run(gpu)
        except AssertionError as fault:
            problems.append(f"{probe.name}: {fault}")
        else:
            header["digests"][probe.name] = probe.digest
    np.savez_compressed(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **results)
    return problems


if __name__ == "__main__":
    sys.exit("\n".join(record(*sys.argv[1:])) or None)
