"""Installs oneDNN and builds its shim, the first time that it is asked for."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .errors import BadInputError

# Debian's is too old. OpenMP is the default of its threading runtimes.
PACKAGE = "onednn=3.*=omp*"
SOURCE = Path(__file__).resolve().parent / "native" / "onednn_shim.cpp"


def run(command: list[str], purpose: str) -> None:
    print(f"{purpose}: {shlex.join(command)}", file=sys.stderr)
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
        raise BadInputError(f"--peers: {purpose} failed; leave onednn out to go on without it")


def install(prefix: Path) -> None:
    if not shutil.which("micromamba"):
        raise BadInputError(
            "--peers: oneDNN 3 comes from conda-forge, which needs micromamba on the PATH; "
            "install that, or pass --peers=xnnpack,onnxruntime,ncnn"
        )
    options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
    run(["micromamba", "create", *options, "-c", "conda-forge", PACKAGE], "Installing oneDNN")


def prepare_onednn(prefix: Path) -> Path:
    """Returns the shim's path."""
    library, shim = prefix / "lib" / "libdnnl.so", prefix / "onednn_shim.so"
    if not library.exists():
        install(prefix)
    if not shim.exists() or shim.stat().st_mtime < max(
        p.stat().st_mtime for p in (SOURCE, library)
    ):
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-isystem", str(prefix / "include")]
        run([*compiler, *flags, str(SOURCE), str(library), "-o", str(shim)], "Building its shim")
    return shim
