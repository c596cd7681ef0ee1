"""Blame with one TileLang: what removes each finding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from conformance.compiling.lowered import Lowered
from conformance.model.blame import Blame
from conformance.model.pipeline import short
from conformance.model.result import Result
from conformance.reports.text import first_line
from conformance.tools.blame.removal import alike, is_refusal, is_removed
from conformance.tools.blame.switches import Switch
from conformance.tools.blame.variants import Names, Variants
from conformance.tools.blame.write_ups import TILE_OPS, WRITE_UPS, write_ups
from passes.catalogue import PASSES, select
from runners.findings import Finding

OURS = "tilegate."  # starts the name of a culprit among the patched passes


@dataclass(frozen=True)
class Remedies:
    blame: Blame
    repairs: Names = ()  # together they remove the finding
    alternatives: Names = ()  # each removes it too, by itself
    refusals: Mapping[str, str] = field(default_factory=dict)  # without a repair: passes that refuse, and their words
    switches: tuple[Switch, ...] = ()
    write_ups: tuple[str, ...] = ()


def remedies(finding: Finding, variants: Variants, on: Names) -> Remedies:
    """`on` are the patched passes under which it was found."""
    original = variants.original.result

    def removes(after: Result) -> bool:
        return is_removed(finding, original, after)

    spare = tuple(entry.name for entry in PASSES if entry.name not in on)
    repairs, alternatives = _smallest(finding, variants, spare, on, removes)
    # A pass that refuses the kernel for another finding's sake is left out.
    fitting = [] if repairs else [name for name in _active(variants, spare, on) if write_ups([name], finding.kind)]
    results = zip(fitting, variants.with_passes([(*on, name) for name in fitting]), strict=True)
    refusals = {name: first_line(each.findings[0].message) for name, each in results if is_refusal(original, each)}
    switches = tuple(switch for switch, result in variants.switched.items() if removes(result))
    known = write_ups(repairs or [*refusals], finding.kind, variants.source)
    blame = (
        _brought_in(finding, variants, on)
        or _from_the_kernel(switches)
        or _known(list(dict.fromkeys(each.culprit for each in known)))
        or _raised(variants.original.build.lowered)
        or _suspected(switches, repairs)
    )
    return Remedies(blame, repairs, alternatives, refusals, switches, tuple(each.link for each in known))


def _tiers(names: Names) -> list[Names]:
    """The passes that stand alone, then those that bring another with them."""
    sizes = {name: len(select([name])) for name in names}
    return [tuple(name for name in names if sizes[name] == size) for size in sorted(set(sizes.values()))]


def _active(variants: Variants, names: Names, start: Names) -> list[str]:
    return [name for tier in _tiers(names) for name in variants.active(tier, start)]


def _smallest(
    finding: Finding, variants: Variants, names: Names, start: Names, works: Callable[[Result], bool]
) -> tuple[Names, Names]:
    """The fewest of `names` that work when added to `start`; and if that is one, the others that do as well."""

    def result(chosen: Sequence[str]) -> Result:
        return variants.with_passes([(*start, *chosen)])[0]

    def is_for_it(name: str) -> bool:
        return bool(write_ups([name], finding.kind))

    def rank(name: str) -> tuple[bool, int, list[int]]:
        """Between equals, the fault that is written up first: the commonest are."""
        places = [WRITE_UPS.index(each) for each in write_ups([name], finding.kind)]
        return not places, len(result([name]).findings), places

    for tier in _tiers(names):
        found: list[str] = []
        # One pass may leave another nothing to do, so the rest get a second look without those that acted.
        while not any(map(is_for_it, found)) and (active := variants.active(tier, start)):
            alone = variants.with_passes([(*start, name) for name in active])
            found += [name for name, after in zip(active, alone, strict=True) if works(after)]
            tier = tuple(name for name in tier if name not in active)
        if found:
            first, *others = sorted(found, key=rank)
            return (first,), tuple(others)
    # A pass may have nothing to do until another has run. One that refuses the kernel cannot be among them.
    willing = tuple(name for name in names if not _refuses(variants, name, names, start))
    chosen = list(variants.active(willing, start))
    if len(chosen) < 2 or not works(result(chosen)):
        chosen = [name for name in _active(variants, names, start) if name in willing]
        if len(chosen) < 2 or not works(result(chosen)):
            return (), ()
    for name in sorted(chosen, key=is_for_it):
        if works(result(fewer := [each for each in chosen if each != name])):
            chosen = fewer
    return tuple(chosen), ()


def _refuses(variants: Variants, name: str, names: Names, start: Names) -> bool:
    return name in _active(variants, names, start) and is_refusal(*variants.with_passes([start, (*start, name)]))


def _brought_in(finding: Finding, variants: Variants, on: Names) -> Blame | None:
    """Under the patched passes, the fault may be theirs."""
    (stock,) = variants.with_passes([()])
    as_far = stock.executed or (stock.built and not variants.original.result.built)
    if alike(finding, stock) or not as_far:
        return None
    names, _ = _smallest(finding, variants, on, (), lambda after: bool(alike(finding, after)))
    labels = [OURS + name for name in names]
    return Blame(f"{' with '.join(labels)}; TileLang's own passes do not give this", labels[0], True) if names else None


def _from_the_kernel(switches: Sequence[Switch]) -> Blame | None:
    undone = next((switch for switch in switches if switch.is_default), None)
    return Blame(f"none is named: it comes with the kernel's own setting of {undone.setting}") if undone else None


def _known(culprits: Sequence[str | None]) -> Blame | None:
    if culprits == [None]:
        return Blame("none: the kernel asks for too much, and TileLang does not check")
    if names := tuple(filter(None, culprits)):
        return Blame(" and ".join(names) + ", by a known fault", names[0], len(names) == 1, names * (len(names) > 1))
    return None


def _raised(lowered: Lowered) -> Blame | None:
    if not (lowered.failure and lowered.failed_in):
        return None
    name = short(lowered.failed_in).partition("#")[0]
    return Blame(f"probably {name}, in which lowering stops; but its input may be what is wrong", name, False, (name,))


def _suspected(switches: Sequence[Switch], repairs: Names) -> Blame:
    names = tuple(dict.fromkeys(switch.behind for switch in switches))
    if any(entry.gemm for entry in PASSES if entry.name in repairs):
        account = f"probably {TILE_OPS}, whose lowering of the GEMM the emitter replaces"
        return Blame(account, TILE_OPS, False, tuple(dict.fromkeys([TILE_OPS, *names])))
    if not names:
        doubt = "" if repairs else ", so the kernel may be what is wrong"
        return Blame(f"none is named: no switch removes it, and it is no known fault{doubt}")
    account = f"perhaps {' or '.join(names)}; but a switch may only hide a fault of the kernel, or of another pass"
    return Blame(account, names[0], False, names)
