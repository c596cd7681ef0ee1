"""Subjects: the TileLang builds that tilegate judges."""

from conformance.subjects.resolver import resolve
from conformance.subjects.subject import Subject

__all__ = ["Subject", "resolve"]
