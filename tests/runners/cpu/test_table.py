from runners.cpu.instructions.table import page
from tests.command import ROOT


def test_the_page_of_instructions_is_current():
    command = "python -m runners.cpu.instructions.table > docs/instructions.md"
    assert (ROOT / "docs" / "instructions.md").read_text() == page(), f"run `{command}`"
