"""The patched SM120 lowering, installed into an unmodified TileLang. Importing this package imports no TileLang."""

from passes.catalogue import PASSES
from passes.errors import Refusal, UnsupportedTileLang
from passes.install.session import patched
from passes.model import Pass

__all__ = ["PASSES", "Pass", "Refusal", "UnsupportedTileLang", "patched"]
