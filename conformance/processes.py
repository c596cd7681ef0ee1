"""Child processes and threads that do not outlive an interrupted command."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Children:
    """Starts processes, each in its own group. Leaving the context kills every group."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> "Children":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        for process in running:
            self.stop(process)

    def start(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._closed:
                raise InterruptedError("the command is stopping")
            process = subprocess.Popen(command, process_group=0, **options)
            self._running.add(process)
        return process

    def stop(self, process: "subprocess.Popen[bytes]") -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        with self._lock:
            self._running.discard(process)

    def run(self, command: Sequence[str], timeout: float | None = None, **options: Any) -> tuple[int, str]:
        """The exit status and all output. Raises subprocess.TimeoutExpired."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = self.start(command, **streams, **options)
        try:
            output, _ = process.communicate(timeout=timeout)
        finally:
            self.stop(process)
        if self._closed:
            raise InterruptedError("the command is stopping")
        return process.returncode, output.decode(errors="replace")

    def map(self, function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
        """Results as they complete. An error or an interrupt stops all children first, so threads end at once."""
        with ThreadPoolExecutor(max(threads, 1)) as pool:
            try:
                for future in as_completed([pool.submit(function, item) for item in items]):
                    yield future.result()
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.close()
                raise
