"""Commit groups of asynchronous copies."""

import numpy as np

from runners.cpu.values import Array

DEPTH = 64  # how many groups a wait may leave pending


class CommitGroups:
    """Copies move their bytes when they are issued. A wait only tells the sanitiser up to when they are complete."""

    def __init__(self, threads: int) -> None:
        self._committed = np.zeros(threads, np.intp)
        self._times = np.zeros((DEPTH, threads), np.int32)  # a ring

    def commit(self, threads: Array, now: int) -> None:
        self._times[self._committed[threads] % DEPTH, threads] = now
        self._committed[threads] += 1

    def complete(self, threads: Array, pending: int) -> Array:
        """For each thread, when it committed the last group that is complete if `pending` are not."""
        group = self._committed[threads] - 1 - pending
        return np.where(group >= 0, self._times[group % DEPTH, threads], 0)
