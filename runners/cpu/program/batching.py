"""Reordering a basic block so that independent MMAs run as one step."""

from collections.abc import Hashable, Sequence

from runners.cpu.program.node import Batched, Node, Step


def schedule(nodes: Sequence[Node]) -> list[Step]:
    """The block's steps. Batched work, and arithmetic that depends on it, sinks to the first step that needs it."""
    steps: list[Step] = []
    waiting = _Levels()
    for node in nodes:
        level = waiting.level(node)
        if level is not None and not (node.pure or node.batched):
            steps += waiting.steps()
            waiting, level = _Levels(), None
        if node.step and (level is None or node.batched):
            steps.append(node.step)
        if node.batched or level is not None:
            waiting.add(node, level or 0)
    return steps + waiting.steps()


class _Levels:
    """Nodes that have been put off. Within a level, arithmetic runs first and in order, then each batch."""

    def __init__(self) -> None:
        self.levels: list[tuple[list[Step], dict[Hashable, list[Batched]]]] = []
        self.written: dict[int, int] = {}  # by slot: the first level that may touch it
        self.read: dict[int, int] = {}

    def level(self, node: Node) -> int | None:
        """The first level that the node may join, or None if it depends on nothing here."""
        if not self.levels:
            return None
        bounds = [self.written[slot] for slot in (*node.reads, *node.writes) if slot in self.written]
        return max(bounds + [self.read[slot] for slot in node.writes if slot in self.read], default=None)

    def add(self, node: Node, level: int) -> None:
        if level == len(self.levels):
            self.levels.append(([], {}))
        arithmetic, batches = self.levels[level]
        if node.batched:
            batches.setdefault(node.batched.key, []).append(node.batched)
            level += 1
        elif node.step:
            arithmetic.append(node.step)
        for slot in node.writes:
            self.written[slot] = level
        for slot in node.reads:
            if self.read.get(slot, -1) < level:
                self.read[slot] = level

    def steps(self) -> list[Step]:
        steps: list[Step] = []
        for arithmetic, batches in self.levels:
            steps += arithmetic
            steps += [batch[0].build([member.item for member in batch]) for batch in batches.values()]
        return steps
