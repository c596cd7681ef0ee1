"""Running a bundle's launches, wave by wave."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from runners.bundle import Bundle, Launch
from runners.cpu.instructions import handle
from runners.cpu.limits import Limits
from runners.cpu.memory.layout import Layout
from runners.cpu.memory.names import SharedNames
from runners.cpu.memory.region import GlobalMemory, Region
from runners.cpu.preflight import check_launch, check_memory, check_resident
from runners.cpu.program.blocks import Program, assemble
from runners.cpu.program.decoder import Frame
from runners.cpu.program.linker import Linker
from runners.cpu.report import Fault, Report
from runners.cpu.sanitiser.launch import Sanitiser, WrittenAfterAll
from runners.cpu.sanitiser.undefined import Undefined
from runners.cpu.scheduler import Scheduler
from runners.cpu.values import LANES, Array
from runners.cpu.wave import AUTHOR_BLOCK, AUTHOR_LAUNCH, Context, Wave, unflatten
from runners.findings import Finding, Kind
from runners.outcome import Memory, Outcome, Writer
from runners.ptx import Function, PtxError, read

_DEFAULT_LIMITS = Limits()
_WAVE_SCRATCH_BYTES = 8 << 20  # shared and local memory
_RESIDENT_THREADS = 98_304  # where blocks may wait for each other
_SHARES_PER_THIEF = 3  # where blocks can cancel others, one in this many starts at first
_BARRIERS = ("bar", "barrier", "mbarrier")
_CONSEQUENCES = (Kind.OUT_OF_BOUNDS, Kind.MISALIGNED, Kind.TIMEOUT, Kind.DEADLOCK, Kind.CRASH)


def run(bundle: Bundle, memory: Memory, *, sanitise: bool = True, limits: Limits = _DEFAULT_LIMITS) -> Outcome:
    """Execute the bundle's PTX. Whatever the kernel does wrong comes back as a finding; the result is deterministic.

    Without `sanitise`, only faults that stop a kernel are found, and bank conflicts are not counted.
    """
    written: dict[int, set[str]] = {}
    while True:
        attempt = _Run(bundle, sanitise, limits, written)
        try:
            with np.errstate(all="ignore"):
                return attempt.outcome(memory)
        except WrittenAfterAll as restart:
            written[len(attempt.sanitisers) - 1].add(restart.name)


class _Run:
    def __init__(self, bundle: Bundle, sanitise: bool, limits: Limits, written: dict[int, set[str]]) -> None:
        self.bundle, self.sanitise, self.limits, self.written = bundle, sanitise, limits, written
        self.report = Report()
        self.undefined = Undefined()
        self.sanitisers: list[Sanitiser] = []

    def outcome(self, memory: Memory) -> Outcome:
        outcome, faults = Outcome("cpu", "CPU", finished=False), []
        try:
            check_memory(self.bundle, self.limits)
            global_memory = GlobalMemory(self.bundle, memory, self.sanitise)
            for number, launch in enumerate(self.bundle.launches):
                self._launch(number, launch, global_memory)
        except PtxError as error:
            faults.append(Finding(Kind.UNSUPPORTED, f"the CPU runner cannot read the PTX: {error}", "syntax"))
        except Fault as fault:
            faults.append(fault.finding)
        else:
            regions = {buffer.name: global_memory.regions[buffer.name] for buffer in self.bundle.buffers}
            outcome.finished = True
            outcome.buffers = {name: region.data[: region.nbytes] for name, region in regions.items()}
            outcome.written = {name: _written(region) for name, region in regions.items()}
            outcome.writer = partial(_writer, self.bundle, regions)
        self._collect()
        steered = self.undefined.steered and self.report.findings
        for finding in faults:
            if not (steered and finding.kind in _CONSEQUENCES):
                self.report.add(finding)
        outcome.findings, outcome.warnings = list(self.report.findings.values()), list(self.report.warnings.values())
        outcome.counts = {
            name: n for name, n in self.report.counts.items() if self.sanitise or name != "bank_conflicts"
        }
        return outcome

    def _collect(self) -> None:
        for number, sanitiser in enumerate(self.sanitisers):
            for finding in sanitiser.findings():
                self.report.add(replace(finding, identity=f"launch{number}/{finding.identity}") if number else finding)
        raced = {site for sanitiser in self.sanitisers for site in sanitiser.races.sites}
        for origin, finding in self.undefined.reached():
            if origin.overrun and origin.site:
                if all(sanitiser.bounds.certain(origin.site) for sanitiser in self.sanitisers):
                    self.report.add(finding)
            elif origin.site not in raced:  # A read that wins its race finds nothing there; the race is the cause.
                self.report.add(finding)

    def _launch(self, number: int, launch: Launch, memory: GlobalMemory) -> None:
        module = read(self.bundle.ptx)
        check_launch(module, launch, memory)
        entry, layout = module.functions[launch.entry], Layout(module, launch, memory)
        linker = Linker(self.bundle, module, layout, handle)
        linker.link(Frame(entry))
        program, sanitiser = assemble(linker), None
        if self.sanitise:
            written = self.written.setdefault(number, set())
            sanitiser = Sanitiser(
                program.features, self.bundle.cuda, self._barrier_lines(entry), self.undefined, written
            )
            self.sanitisers.append(sanitiser)
        context = Context(
            self.bundle, number, launch, layout, SharedNames(launch, layout), memory, self.report, sanitiser
        )
        check_resident(launch, layout, self.limits)
        total, size, steps = math.prod(launch.grid), self._wave_blocks(launch, layout, program), 0.0
        if "launch control" in program.features:
            size = min(size, -(-total // _SHARES_PER_THIEF))
        while context.started < total:
            wave = Wave(context, context.started, min(size, total - context.started))
            context.started += wave.blocks
            steps += self._wave(program, wave)
            if (projected := steps * total / context.started) > self.limits.launch_steps:
                message = f"{launch.entry} would take about {projected:,.0f} steps for its {total:,} blocks"
                raise Fault(
                    Kind.UNSUPPORTED, f"{message}; the CPU runner's limit is {self.limits.launch_steps:,}", "steps"
                )

    def _wave(self, program: Program, wave: Wave) -> float:
        if wave.sanitiser:
            wave.sanitiser.new_wave(wave)
        scheduler = Scheduler(program, wave, self.limits)
        scheduler.run()
        wave.end()
        return scheduler.steps

    def _wave_blocks(self, launch: Launch, layout: Layout, program: Program) -> int:
        threads = -(-math.prod(launch.block) // LANES) * LANES
        scratch = layout.shared_stride + threads * layout.local_stride + 1
        if program.polls:
            return max(1, min(_RESIDENT_THREADS // threads, 4 * _WAVE_SCRATCH_BYTES // scratch))
        return max(1, min(self.limits.wave_threads // threads, _WAVE_SCRATCH_BYTES // scratch))

    def _barrier_lines(self, entry: Function) -> list[int]:
        lines = {self.bundle.cuda_line(i.line) for i in entry.instructions if i.opcode in _BARRIERS}
        return sorted(filter(None, lines))


def _written(region: Region) -> Array:
    if region.authors is None:
        return np.zeros(region.nbytes, bool)
    written: Array = (region.authors.values != 0).repeat(region.authors.granule)
    return written[: region.nbytes]


def _writer(bundle: Bundle, regions: dict[str, Region], name: str, offset: int) -> Writer | None:
    authors = regions[name].authors
    if not (author := authors.at(offset) if authors else 0):
        return None
    launch, author = divmod(author, 1 << AUTHOR_LAUNCH)
    block, thread = divmod(author, 1 << AUTHOR_BLOCK)
    return Writer(unflatten(block, bundle.launches[launch].grid), thread - 1)
