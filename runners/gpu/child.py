"""The process that owns the CUDA context: `python -m runners.gpu.child SOCKET`. A fault or hang ends only this."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.connection import Connection

from runners.gpu.devices import Device, NoDevice
from runners.gpu.faults import DriverError, Refused
from runners.gpu.hopper import retarget
from runners.gpu.messages import Measured, Progress, Reply, Request
from runners.outcome import Outcome


def serve(device: Device, request: Request, report: Callable[[Progress], None]) -> Reply:
    """A bundle that does not finish leaves the others unfinished too, with the same finding."""
    from runners.gpu.loaded import Loaded

    def outcome() -> Outcome:
        return Outcome("gpu", device.name, finished=False, stand_in=device.stand_in)

    measured = [Measured(outcome()) for _ in request.work]
    with ExitStack() as resources:
        try:
            programs = []
            for bundle, memory in request.work:
                report(Progress(on_device=False))
                image = retarget(bundle, device.newest_ptx) if device.stand_in else bundle
                programs.append(Loaded(image, memory, resources))
            for program, item in zip(programs, measured, strict=True):
                report(Progress(on_device=True))
                program.run()
                report(Progress(on_device=False))
                item.outcome.buffers, item.outcome.findings = program.contents(), program.overruns()
                item.outcome.finished = True
            turns = list(zip(programs, measured, strict=True))
            for _ in range(request.rounds):
                for program, item in turns:
                    report(Progress(on_device=True))
                    item.seconds.append(program.seconds(request.repeats))
                turns.reverse()  # so that none always runs on a warmer chip
        except (Refused, DriverError) as error:
            finding = error.finding if isinstance(error, Refused) else error.finding(device.stand_in)
            measured = [Measured(outcome()) for _ in request.work]
            for item in measured:
                item.outcome.findings.append(finding)
            return Reply(measured, spent=isinstance(error, DriverError))
    return Reply(measured, spent=False)


def _open() -> Device | NoDevice:
    try:
        from runners.gpu.driver import open_device
    except ImportError as error:
        return NoDevice(f"the gpu runner needs the cuda-bindings package ({error})")
    try:
        return open_device()
    except NoDevice as error:
        return error


def _die_with_parent() -> None:
    """Standard input closes when the parent ends, however it ends. A hung kernel must not outlive it."""
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    connection = Connection(int(sys.argv[1]))
    device = _open()
    try:
        connection.send(device)
        while isinstance(device, Device):
            connection.send(serve(device, connection.recv(), connection.send))
    except (EOFError, ConnectionError):
        pass


if __name__ == "__main__":
    main()
