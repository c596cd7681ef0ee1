"""Orders the launches of TileLang's cython backend, which lets every kernel start before the one ahead has ended."""

import importlib
from contextlib import ExitStack
from pkgutil import resolve_name
from typing import Any

from passes.install.replace import replaced
from passes.install.selection import current

_PASS = "barriers"
_OVERLAP = "programmaticStreamSerializationAllowed = "


def hook_launches(undo: ExitStack) -> None:
    """Only a kernel that waits with `T.pdl_sync` may start early."""
    wrapper = importlib.import_module("tilelang.jit.adapter.wrapper").TLCUDASourceWrapper
    stock, is_sm120 = wrapper.get_kernel_launch_code, resolve_name("tilelang.cuda.target:target_is_sm120")

    def launch_code(self: Any, function_name: str, *args: Any, **kwargs: Any) -> str:
        code = str(stock(self, function_name, *args, **kwargs))
        is_ordered = _PASS in current().names and is_sm120(self.target) and function_name not in self.pdl_sync_map
        return code.replace(f"{_OVERLAP}1", f"{_OVERLAP}0") if is_ordered else code

    undo.enter_context(replaced(wrapper, "get_kernel_launch_code", launch_code))
