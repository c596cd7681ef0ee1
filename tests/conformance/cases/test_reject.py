import re

import pytest

from conformance.cases import reject
from tests.passes.repairs.lowering import lower

CASES = reject.cases()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_refused_with_its_diagnostic(case):
    with pytest.raises((ValueError, RuntimeError), match=case.refusal):
        lower(case.source, None)


def test_the_program_that_the_cases_vary_is_valid():
    assert "sm120_mma_sync_blockscaled" in lower(reject.Program().source(), None).kernel_source


def test_ids_are_safe_in_a_shell_and_programs_differ():
    assert all(re.fullmatch(r"reject(-[a-z0-9]+)+", case.id) for case in CASES)
    assert len({case.source for case in CASES}) == len(CASES) >= 24
