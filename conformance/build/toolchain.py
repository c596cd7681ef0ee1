"""The CUDA tools from NVIDIA's PyPI packages."""

import functools
import shutil
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from conformance.errors import UsageError

PINNED_VERSION = "13.0.88"
INSTALL_COMMAND = "pip install 'cuda-toolkit[nvcc,cccl,cudart,nvvm,crt]==13.0.2'"


@dataclass(frozen=True)
class Toolchain:
    home: Path
    version: str  # of nvcc and ptxas, which come in one package

    def tool(self, name: str) -> str:
        """The path of nvcc, ptxas, cuobjdump or nvdisasm."""
        return str(self.home / "bin" / name)


@functools.cache
def toolchain() -> Toolchain:
    try:
        package = metadata.distribution("nvidia-cuda-nvcc")
    except metadata.PackageNotFoundError:
        raise UsageError(f"nvcc is not installed; run: {INSTALL_COMMAND}") from None
    return Toolchain(Path(str(package.locate_file("nvidia/cu13"))), package.version)


def host_compiler() -> str:
    if path := shutil.which("g++"):
        return path
    raise UsageError("nvcc needs g++, which is not on the PATH; install it with your system's package manager")
