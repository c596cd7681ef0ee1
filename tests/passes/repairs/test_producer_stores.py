import re

from passes.repairs.producer_stores import gather_before_leader
from passes.tree import op_name, replace, sequence, statements, with_body
from tests.passes.repairs.lowering import after_split, lower, roles
from tests.passes.repairs.programs import LOAD_TILES, SHARED_A, STORE_SCALES, gemm, pipelined, program

PASS = "producer-stores"


def arrivals(source, only):
    producer = lower(source, only).kernel_source.partition("} else {")[0]
    return re.findall(r"mbarrier_cp_async_arrive\w*|\.arrive\(\)", producer)


def test_computed_stores_are_released_by_an_ordinary_arrival():
    masked = STORE_SCALES.replace("word]\n", "word] & T.uint32(0x7F7F7F7F)\n")
    source = program(pipelined(LOAD_TILES, masked, gemm()))
    assert arrivals(source, []) == ["mbarrier_cp_async_arrive_noinc"] * 2
    assert arrivals(source, [PASS]) == ["mbarrier_cp_async_arrive", ".arrive()"] * 2


def test_stores_that_all_became_cp_async_are_left_alone():
    source = program(pipelined(LOAD_TILES, STORE_SCALES, gemm()))
    assert arrivals(source, [PASS]) == ["mbarrier_cp_async_arrive_noinc"] * 2


def test_threads_meet_before_one_arrives_for_all():
    func = after_split(program(pipelined(SHARED_A)), [])
    # 0.1.15 has no arrival by every producer thread here; take it out of a newer release's output.
    *of_producer, _ = [stmt for stmt in statements(func.body) if op_name(stmt) == "tirx.ptx_arrive_barrier"]
    for arrival in of_producer:
        assert gather_before_leader(func, None).same_as(func)
        func = with_body(func, replace(func.body, arrival, sequence([])))
    assert roles(func)[0] == ["wait 2", "sa", "sb", "a", "b"]
    assert roles(gather_before_leader(func, None))[0] == ["wait 2", "sa", "sb", "sync", "a", "b"]
