"""Which scale words share a register.

An MMA reads scales from only half the lanes for A and a quarter for B, chosen by its thread-id operand. One
register can therefore hold several (block, word) pairs: a package.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from passes.emitter.nodes import Expr
from passes.emitter.tile import Side
from passes.register_file import WARP

BANKS = 32


@dataclass(frozen=True)
class Packing:
    """A register holds `blocks` blocks, `stride` apart, for each of `words` consecutive words."""

    blocks: int
    stride: int = 1
    words: int = 1

    def registers(self, side: Side) -> int:
        return -(-side.blocks // self.blocks)

    def register(self, block: Expr) -> Expr:
        return block // (self.blocks * self.stride) * self.stride + block % self.stride

    def selector(self, block: Expr, word: int) -> Expr:
        return block // self.stride % self.blocks * self.words + word % self.words

    def content(self, side: Side, register: Expr, lane: Expr) -> tuple[Expr, Expr]:
        """The row within the warp, and the word within the package, of what is in `register` of `lane`."""
        selector = side.selector(lane)
        block = self.first_block(register) + selector // self.words % self.blocks * self.stride
        if side.blocks % self.blocks:
            block = block % side.blocks  # No MMA selects the spare lanes of a last register; keep them in bounds.
        return block * side.block_rows + side.scale_row(lane), selector % self.words

    def first_block(self, register: Expr) -> Expr:
        return register // self.stride * self.stride * self.blocks + register % self.stride


def per_word(side: Side) -> Packing:
    """Neighbouring blocks of one word: the packing that keeps the fewest registers live."""
    return Packing(side.selectors)


def least_conflicting(side: Side, words: int, spare: int, address: Callable[[int, int], int]) -> Packing:
    """The packing that takes shared memory the fewest cycles, among those within `spare` more registers.

    `address` gives the offset of a (row, word).
    """
    limit = per_word(side).registers(side) + spare

    def cycles(packing: Packing) -> int:
        places = [
            [address(*packing.content(side, register, lane)) for lane in range(WARP)]
            for register in range(packing.registers(side))
        ]
        return _wavefronts(places) * words // packing.words

    return min((packing for packing in _packings(side, words) if packing.registers(side) <= limit), key=cycles)


def _wavefronts(places: list[list[int]]) -> int:
    """To load, for each register, the word at each lane's place. nvcc loads aligned neighbours together."""
    for width in (4, 2, 1):
        firsts = places[::width]
        is_aligned = len(places) % width == 0 and all(place % width == 0 for lanes in firsts for place in lanes)
        if is_aligned and places == [[place + n for place in lanes] for lanes in firsts for n in range(width)]:
            break
    served = WARP // width  # lanes at a time
    groups = ({*lanes[start : start + served]} for lanes in firsts for start in range(0, WARP, served))
    return sum(max(Counter(place % BANKS for place in group).values()) for group in groups)


def _packings(side: Side, words: int) -> Iterator[Packing]:
    for together in (1, 2, 4):
        if together <= side.selectors and words % together == 0:
            blocks = side.selectors // together
            yield Packing(blocks, 1, together)
            for stride in (2, 4):
                if blocks > 1 and side.blocks % (blocks * stride) == 0:
                    yield Packing(blocks, stride, together)
