"""Instructions that move registers and blocks about, and change no value."""

from runners.gpu.hopper.writer import Unsupported, Writer, items, replaces, text
from runners.ptx import Instruction


@replaces(r"setmaxnreg\.")
def register_plan(out: Writer, instruction: Instruction) -> bool:
    """Dropped: the replacements need other register counts. The plan is checked on the real build."""
    return True


@replaces(r"clusterlaunchcontrol\.try_cancel")
def try_cancel(out: Writer, instruction: Instruction) -> bool:
    """A request to take over another block's work may always fail. Here it does, so every block is launched."""
    if out.clustered and "multicast::cluster::all" in instruction.modifiers:
        raise Unsupported
    response, barrier = map(text, instruction.operands)
    space = ".shared::cta" if "shared::cta" in instruction.modifiers else ""
    zero = out.value("mov.b64", 0, kind="b64")
    out.emit(f"st{space}.v2.b64", response, f"{{{zero}, {zero}}}")
    out.emit("fence.acq_rel.cta")
    out.emit(f"mbarrier.complete_tx.relaxed.cta{space}.b64", barrier, 16)
    return True


@replaces(r"clusterlaunchcontrol\.query_cancel")
def query_cancel(out: Writer, instruction: Instruction) -> bool:
    form = "mov.pred" if "is_canceled" in instruction.modifiers else "mov.b32"
    for result in map(text, items(instruction.operands[0])):
        if result != "_":
            out.emit(form, result, 0)
    return True
