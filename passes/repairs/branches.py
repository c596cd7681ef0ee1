"""Reshape the branches in or between which a barrier would hang, since not all of its threads could get there."""

from collections.abc import Callable

from passes.ir.accesses import accesses
from passes.ir.editing import sequence
from passes.ir.memory import in_scope, shared
from passes.ir.ops import ELECT, SYNC, WAIT
from passes.ir.sites import Site, all_sites, with_site
from passes.ir.threads import Block
from passes.ir.tree import Node, flatten, is_launch, op_name, operators, statements, tirx

Change = tuple[Site, Node]


def make_room(func: Node, target: Node) -> Node:
    """Before TileLang places its barriers. It joins the pieces of a branch again if none comes between them."""
    return _reshaped(func, lambda branch, block: _parted_at_uses(branch, block) or _joined(branch, block))


def lift_barriers(func: Node, target: Node) -> Node:
    """After it has: it takes a branch for one elected thread for a branch that all take."""
    return _reshaped(func, _parted_at_barrier)


def _reshaped(func: Node, change: Callable[[Site, Block], Change | None]) -> Node:
    while any(map(is_launch, statements(func.body))):
        block = Block(func)
        branches = (site for site in all_sites(func.body) if isinstance(site.stmt, tirx.IfThenElse))
        changes = (change(site, block) for site in branches if site.stmt.else_case is None)
        if (first := next(filter(None, changes), None)) is None:
            break
        func = with_site(func, *first)
    return func


def _parted_at_uses(branch: Site, block: Block) -> Change | None:
    body = flatten(branch.stmt.then_case)
    if len(body) < 2 or op_name(branch.stmt.condition) == ELECT or not _is_for_part_of_a_warp(branch, block):
        return None
    users = [number for number, stmt in enumerate(body) if shared(accesses(stmt).touched)]
    return _parted(branch, body[: users[1]], [], body[users[1] :]) if users[1:] else None


def _parted_at_barrier(branch: Site, block: Block) -> Change | None:
    body = flatten(branch.stmt.then_case)
    at = next((number for number, stmt in enumerate(body) if op_name(stmt) == SYNC), None)
    if at is None or op_name(branch.stmt.condition) != ELECT or not _is_for_part_of_a_warp(branch, block):
        return None
    return _parted(branch, body[:at], [body[at]], body[at + 1 :])


def _is_for_part_of_a_warp(branch: Site, block: Block) -> bool:
    return block.picks_threads(branch) and not block.are_together(branch.parts[0]) and block.are_together(branch)


def _parted(branch: Site, first: list[Node], between: list[Node], second: list[Node]) -> Change | None:
    if any(isinstance(stmt, tirx.Bind | tirx.AllocBuffer | tirx.DeclBuffer) for stmt in first):
        return None
    before, after = (
        [tirx.IfThenElse(branch.stmt.condition, sequence(part), None)] * bool(part) for part in (first, second)
    )
    return branch, sequence([*before, *between, *after])


def _joined(branch: Site, block: Block) -> Change | None:
    """Roles that wait for each other become the arms of one branch, so that no barrier comes between them."""
    if WAIT not in operators(branch.stmt) or not isinstance(branch.path[-1], tirx.SeqStmt):
        return None
    siblings = branch.parent.parts
    at = [site.stmt for site in siblings].index(branch.stmt)
    mbarriers = in_scope(accesses(branch.stmt).touched, "shared.barrier")
    roles, threads = [], set[int]()
    for site in siblings[at:]:
        is_role = isinstance(site.stmt, tirx.IfThenElse) and site.stmt.else_case is None and block.picks_threads(site)
        if not is_role or not threads.isdisjoint(own := block.threads(site.parts[0])):
            break
        roles.append(site.stmt)
        threads |= own
    if not any(accesses(role).touched & mbarriers for role in roles[1:]):
        return None
    joined = None
    for role in reversed(roles):
        joined = tirx.IfThenElse(role.condition, role.then_case, joined)
    stmts = [site.stmt for site in siblings]
    return branch.parent, sequence([*stmts[:at], joined, *stmts[at + len(roles) :]])
