from tests.passes.repairs.lowering import is_left_alone, lower
from tests.passes.repairs.programs import LOAD_SCALES, LOAD_TILES, SHARED_A, gemm, pipelined, program

PASS = "annotated-fragments"
DECLARE = """
held = T.alloc_fragment((M, W), T.uint32)
again = T.alloc_shared((M, W), T.uint32)
T.annotate_layout({held: T.Fragment((M, W), forward_fn=lambda row, word: (word * M + row, 0))})
"""
RELAY = """
for row, word in T.Parallel(M, W):
    held[row, word] = sa[row, word]
for row, word in T.Parallel(M, W):
    again[row, word] = held[row, word]
"""


def test_loops_over_an_annotated_fragment_survive_the_split():
    source = program(DECLARE, pipelined(LOAD_TILES, LOAD_SCALES, RELAY, gemm(sa="again")))
    assert "held" not in lower(source, []).kernel_source
    consumer = lower(source, [PASS]).kernel_source.partition("} else {")[2]
    assert "held[0] = " in consumer
    assert " = held[0]" in consumer


def test_a_layout_for_shared_memory_is_left_alone():
    annotate = "T.annotate_layout({sa: T.Layout((M, W), lambda row, word: (row, word))})"
    assert is_left_alone(program(annotate, pipelined(SHARED_A)), PASS)
