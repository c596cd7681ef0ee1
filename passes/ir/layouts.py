"""Moving a fragment's layout to other threads."""

import tvm_ffi
from tilelang import tvm

from passes.ir.tree import Node


def moved_up(layout: Node, threads: int) -> Node:
    """A copy of `layout` for threads that are so many further on. TileLang offers no Python call for that."""
    if not hasattr(layout, "thread_range"):
        return layout
    own = layout.thread_range
    start, extent = (0, layout.get_thread_size()) if own is None else (own.min, own.extent)
    kind = info = type(layout).__tvm_ffi_type_info__
    fields: dict[str, Node] = {}
    while info is not None:
        fields |= {field.name: field.getter(layout) for field in info.fields}
        info = info.parent_type_info
    fields["thread_range"] = tvm.ir.Range.from_min_extent(start + threads, extent)
    make = tvm_ffi.get_global_func("ffi.MakeObjectFromPackedArgs")
    return make(kind.type_key, *(part for pair in fields.items() for part in pair))
