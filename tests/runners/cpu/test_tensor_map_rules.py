"""The CPU runner refuses exactly the tensor maps that the driver does."""

import random

import pytest

from runners.bundle import TensorMap
from runners.cpu.memory.tensor_map import refusals
from runners.gpu import NoDevice, driver
from runners.gpu.faults import DriverError


def draw(seed):
    """Mostly legal values, of the data types that Hopper has too."""
    generator = random.Random(seed)

    def pick(usual, rare):
        return generator.choice(rare if generator.random() < 0.06 else usual)

    rank = generator.randint(1, 5)
    return TensorMap(
        "A",
        generator.randrange(13),
        tuple(pick([1, 3, 16, 40, 4096], [0, 1 << 32, (1 << 32) + 1]) for _ in range(rank)),
        tuple(pick([16, 48, 64, 1 << 20], [0, 8, 24, 1 << 40]) for _ in range(rank - 1)),
        (
            pick([8, 16, 32, 64], [0, 1, 2, 4, 24, 256, 272]),
            *(pick([1, 2, 3, 8], [0, 64, 256, 257]) for _ in range(rank - 1)),
        ),
        tuple(pick([1], [0, 2, 8, 9]) for _ in range(rank)),
        offset=pick([0, 32, 128], [4, 8, 16]),
        interleave=pick([0], [1, 2]),
        swizzle=generator.randrange(4),
        oob_fill=pick([0], [1]),
    )


def accepted(tensor_map):
    try:
        driver.encode(tensor_map, 1 << 40)
    except DriverError:
        return False
    return True


@pytest.mark.gpu
def test_the_rules_are_the_drivers():
    try:
        driver.open_device()
    except NoDevice as error:
        pytest.skip(str(error))
    verdicts = {tensor_map: accepted(tensor_map) for tensor_map in map(draw, range(20_000))}
    assert 0.2 < sum(verdicts.values()) / len(verdicts) < 0.8
    assert [each for each, verdict in verdicts.items() if verdict == any(refusals(each))][:3] == []
