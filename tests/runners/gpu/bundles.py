"""Small hand-written bundles."""

import hashlib

import numpy as np

from runners.bundle import Argument, Buffer, Bundle, Launch, Resources

MODULE = """.version {version}
.target {target}
.address_size 64
.visible .entry {entry}({parameters})
{directives}
{{
{body}
}}
"""

# Thread i finds its 64 bytes of each buffer at %in and %out.
PER_THREAD = """
.reg .b64 %in, %out, %d<8>; .reg .b32 %tid_x, %r<32>; .reg .b16 %h<8>; .reg .pred %p<4>;
ld.param.u64 %in, [p0]; ld.param.u64 %out, [p1];
mov.u32 %tid_x, %tid.x; mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mad.lo.u32 %r0, %r0, %r1, %tid_x;
mad.wide.u32 %in, %r0, 64, %in; mad.wide.u32 %out, %r0, 64, %out;
"""


def bundle(body="", *, entry="kernel", target="sm_120a", version="8.8", directives="", buffers=(), **launch):
    """One launch, by default of one warp with a pointer to each buffer. The cubin is a unique placeholder."""
    arguments = launch.setdefault("arguments", tuple(Argument.pointer(buffer.name) for buffer in buffers))
    parameters = ", ".join(
        f".param .u64 p{i}" if len(item.data) == 8 else f".param .align 64 .b8 p{i}[{len(item.data)}]"
        for i, item in enumerate(arguments)
    )
    ptx = MODULE.format_map(locals())
    fields = {"grid": (1, 1, 1), "block": (32, 1, 1), "shared_bytes": 0, "resources": Resources(32)} | launch
    cubin = b"\x7fELF\0" + hashlib.sha256(ptx.encode()).digest()
    return Bundle(target, ptx, cubin, tuple(buffers), (Launch(entry, **fields),))


def per_thread(body, threads=32, **fields):
    buffers = [Buffer(name, "uint32", (threads, 16), threads * 64) for name in ("x", "y")]
    return bundle(f"{PER_THREAD}{body}\nret;", buffers=buffers, grid=(threads // 32, 1, 1), **fields)


def memory(words):
    """`words` has a row of up to 16 for each thread."""
    padded = np.zeros((len(words), 16), np.uint32)
    padded[:, : words.shape[1]] = words
    return {"x": padded.view(np.uint8).ravel()}


def words(outcome):
    assert outcome.finished, outcome.findings
    return outcome.buffers["y"].view(np.uint32).reshape(-1, 16)
