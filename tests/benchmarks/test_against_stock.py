import pytest

from benchmarks.against_stock import complaints, read_trades
from conformance.cases import catalogue

TRADED = {"spill_store_bytes": (0, 0), "shared_loads": (10, 12), "bank_conflicts": (9, 1)}
ENTRY = {"shared_loads": (10, 12), "bank_conflicts": (9, 1)}


def test_a_trade_with_its_figures_is_accepted():
    assert list(complaints({"case": TRADED}, {"case": ENTRY})) == []


@pytest.mark.parametrize("trades", [{}, {"case": {**ENTRY, "shared_loads": (10, 11)}}], ids=["none", "other-figures"])
def test_a_worse_case_needs_its_very_figures(trades):
    (complaint,) = complaints({"case": TRADED}, trades)
    assert "case = { shared_loads = [10, 12], bank_conflicts = [9, 1] }" in complaint


def test_an_entry_goes_stale():
    (complaint,) = complaints({"case": {**TRADED, "shared_loads": (10, 10)}}, {"case": ENTRY})
    assert "no longer worse" in complaint


def test_every_trade_is_of_a_case_and_gains_something():
    trades = read_trades()
    assert len(catalogue.select(list(trades))) == len(trades)
    assert all(any(ours < stock for stock, ours in entry.values()) for entry in trades.values())
