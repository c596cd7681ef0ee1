"""Lowering program text with some repairs switched on, and reading the TIR that comes out."""

import linecache
from itertools import count
from unittest import mock

import tilelang
from tilelang import tvm

import passes

_numbers = count()


def load(source):
    """The names that `source` defines. TileLang reads a kernel's text back, so the text needs a file name."""
    name = f"<kernel {next(_numbers)}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    names = {"__name__": "kernel"}
    exec(compile(source, name, "exec"), names)
    return names


def lower(source, only):
    names = load(source)
    target = tvm.target.Target({"kind": "cuda", "arch": names.get("TARGET", "sm_120a")})
    with passes.patched(only), target, tvm.transform.PassContext(config=names.get("PASS_CONFIGS")):
        return tilelang.lower(names["kernel"], target=target, enable_device_compile=False)


class _Reached(Exception):
    pass


def after_split(source, only):
    """The function just after warp specialisation; the rest of the pipeline does not run."""

    def stop(module):
        raise _Reached(*module.functions.values())

    with mock.patch.object(tilelang.cuda.transform, "LowerBlackwell2SM", lambda: stop):
        try:
            lower(source, only)
        except _Reached as reached:
            return reached.args[0]
    raise AssertionError("the pipeline never got past warp specialisation")
