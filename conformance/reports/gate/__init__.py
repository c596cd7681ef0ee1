"""The gate's report. `summary` and `causes` say what it holds; each other module is one format."""

from conformance.reports.gate.publishing import publish

__all__ = ["publish"]
