import pytest

from conformance.model.errors import UsageError
from patches.series import SERIES, check_out


@pytest.mark.parametrize("patches", [*([each] for each in SERIES), SERIES], ids=[*(p.name for p in SERIES), "all"])
def test_they_apply_alone_and_together(tmp_path, patches):
    check_out(patches, tmp_path / "head")
    assert all((tmp_path / "head" / test).exists() for patch in patches for test in patch.tests)


def test_a_patch_that_does_not_apply_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"1-fence-refills\.patch does not apply"):
        check_out([SERIES[0], SERIES[0]], tmp_path / "head")
