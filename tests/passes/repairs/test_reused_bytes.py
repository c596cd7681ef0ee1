import pytest

from conformance.cases.gemm import sized_case
from tests.passes.repairs.lowering import lower

PASS = "reused-bytes"


def stock_and_repaired(spelling):
    source = sized_case(f"gemm-rega-32x32x64-square-w4-s1-{spelling}-bf16").source
    return [lower(source, only).kernel_source for only in ([], [PASS])]


def test_the_output_waits_for_the_readers_of_the_bytes_that_it_takes():
    cuda = stock_and_repaired("nows-sffrag-relay-cshared")
    stock, repaired = (text.rpartition("ldmatrix")[2].partition("stmatrix")[0] for text in cuda)
    assert (stock.count("__syncthreads"), repaired.count("__syncthreads")) == (0, 1)


@pytest.mark.parametrize("spelling", ["nows-cshared", "cshared", "nows"])
def test_a_barrier_is_never_doubled(spelling):
    stock, repaired = stock_and_repaired(spelling)
    assert stock == repaired
