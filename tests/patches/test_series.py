import pytest

from conformance.model.errors import UsageError
from patches.series import SERIES, check_out


@pytest.mark.parametrize("numbers", ["1", "2", "3", "34", "5", "6", "7", "68", "12345678"])
def test_they_apply_together_and_each_with_what_it_builds_on(tmp_path, numbers):
    patches = [SERIES[int(number) - 1] for number in numbers]
    check_out(patches, tmp_path / "head")
    assert all((tmp_path / "head" / test).exists() for patch in patches for test in patch.tests)


def test_a_patch_that_does_not_apply_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"1-fence-refills\.patch does not apply"):
        check_out([SERIES[0], SERIES[0]], tmp_path / "head")
