"""The faults of TileLang that docs/upstream-faults.md explains, by the patched pass that repairs each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from conformance.model.blame import HEADERS
from runners.findings import Kind

PAGE = "docs/upstream-faults.md"
_SPLIT, TILE_OPS, _PLAN = "ProducerConsumerWarpSpecialized", "LowerTileOp", "AnnotateWarpGroupRegAlloc"
_WRONG = (Kind.MISMATCH, Kind.RACE, Kind.UNINITIALISED)


@dataclass(frozen=True)
class WriteUp:
    repair: str
    anchor: str
    culprit: str | None  # None where no pass of TileLang's makes the check that is missing
    kinds: tuple[Kind, ...]  # how the fault shows
    sign: str = ""  # a regular expression for what the kernel's text must have, where the pass changes much else too

    @property
    def link(self) -> str:
        return f"{PAGE}#{self.anchor}"


WRITE_UPS = (
    WriteUp("stage-barriers", "scales-are-released-before-the-mmas-read-them", _SPLIT, _WRONG),
    WriteUp("fragment-copies", "a-copy-into-a-fragment-is-given-to-the-producer", _SPLIT, _WRONG),
    WriteUp(
        "transposed-operands",
        "transposed-shared-operands-are-read-with-ldmatrix",
        TILE_OPS,
        (Kind.MISALIGNED, Kind.MISMATCH, Kind.OUT_OF_BOUNDS),
    ),
    WriteUp("release-fence", "a-tma-refill-overtakes-a-tiles-loads", "InjectFenceProxy", (Kind.UNFENCED_REFILL,)),
    WriteUp(
        "emitter",
        "k_start-is-ignored-or-unchecked",
        TILE_OPS,
        (Kind.MISMATCH,),
        sign=r"(?s)\A(?=.*chunk_kmajor)(?=.*k_start\s*=\s*[^0\s])",
    ),
    WriteUp(
        "k-start", "k_start-is-ignored-or-unchecked", TILE_OPS, (Kind.MISMATCH, Kind.OUT_OF_BOUNDS, Kind.NOT_REJECTED)
    ),
    WriteUp(
        "arguments",
        "arguments-are-not-checked",
        TILE_OPS,
        (Kind.NOT_REJECTED, Kind.REJECTED, Kind.CRASH, Kind.MISMATCH, Kind.OUT_OF_BOUNDS),
    ),
    WriteUp("mma-target", "the-mma-is-compiled-out", HEADERS, (Kind.MISSING_MMA, Kind.NOT_REJECTED, Kind.CRASH)),
    WriteUp("shared-limit", "shared-memory-over-the-limit-compiles", None, (Kind.SHARED_LIMIT, Kind.NOT_REJECTED)),
    WriteUp(
        "register-budget",
        "setmaxnreg-asks-for-more-registers-than-the-block-has",
        _PLAN,
        (Kind.REGISTER_BUDGET, Kind.NOT_REJECTED),
    ),
    WriteUp("register-plan", "wide-kernels-get-no-register-plan", _PLAN, (Kind.SPILL,)),
    WriteUp("whole-bytes", "two-threads-share-a-byte-of-an-fp4-tile", "LayoutInference", _WRONG),
    WriteUp("tile-reuse", "a-tile-that-is-reloaded-or-carried-over-loses-its-order", _SPLIT, _WRONG),
    WriteUp("preload-waits", "a-preloaded-tile-is-read-before-its-wait", _SPLIT, _WRONG),
    WriteUp("prelude-order", "fragment-fills-before-the-loop-are-moved-too-far", _SPLIT, _WRONG),
    WriteUp("annotated-fragments", "loops-over-an-annotated-fragment-are-deleted", _SPLIT, _WRONG),
    WriteUp("producer-stores", "a-producers-ordinary-stores-are-not-released", _SPLIT, _WRONG),
    WriteUp("tma-copies", "a-tile-of-more-than-256-rows-is-refused", TILE_OPS, (Kind.REJECTED,)),
    WriteUp(
        "tma-copies",
        "tma-is-given-copies-that-it-cannot-make",
        TILE_OPS,
        (*_WRONG, Kind.MISALIGNED, Kind.OUT_OF_BOUNDS),
    ),
    WriteUp("prefetch", "a-second-pipelined-loop-gets-its-stages-twice", _SPLIT, (Kind.SHARED_LIMIT, Kind.REJECTED)),
    WriteUp("prefetch", "a-load-overtakes-a-write-to-its-source", "PipelinePlanning", _WRONG, sign=r"T\.atomic_"),
    WriteUp(
        "prefetch",
        "a-pipelined-index-is-read-before-its-copy-ends",
        "InjectSoftwarePipeline",
        _WRONG,
        sign=r"T\.copy\(\w+\[\w+\[",
    ),
    WriteUp(
        "barriers",
        "a-multicast-signals-a-barrier-that-is-not-set-up",
        "LowerSharedBarrier",
        (Kind.UNINITIALISED,),
        sign="cluster_mask",
    ),
    WriteUp(
        "barriers",
        "a-persistent-loop-reloads-a-tile-that-is-still-being-read",
        _SPLIT,
        _WRONG,
        sign=r"(?s)\A(?!.*disable_warp_specialized).*T\.(Persistent|serial)\(.*T\.Pipelined",
    ),
    WriteUp("barriers", "a-barrier-is-missing-or-out-of-reach", "ThreadSync", (*_WRONG, Kind.DEADLOCK, Kind.REJECTED)),
    WriteUp("thread-shares", "several-threads-make-one-update", "LayoutInference", _WRONG),
    WriteUp("codegen", "a-large-constant-index-wraps", "FlattenBuffer", (Kind.OUT_OF_BOUNDS,)),
)
"""A pass may repair several faults. The first that fits a finding is taken for it."""


def write_ups(repairs: Sequence[str], kind: Kind, source: str | None = None) -> list[WriteUp]:
    """A pass that removes another kind of finding than it was written for does so by the way."""
    fitting = [each for each in WRITE_UPS if kind in each.kinds and (source is None or re.search(each.sign, source))]
    return [first for name in repairs if (first := next((each for each in fitting if each.repair == name), None))]
