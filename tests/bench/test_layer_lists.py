"""Lists of layers as people save them, read by padfuse-bench and by scripts/compare."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[2] / "bench"
CLEAN = (BENCH / "layers.txt").read_text(encoding="utf-8")
LAYERS = [
    (line.split()[0], " ".join(line.split()[1:]))
    for line in CLEAN.splitlines()
    if line and not line.startswith("#")
]
BARE = "".join(f"{name} {layer}\n" for name, layer in LAYERS)
SMALL = "conv in=1,8,8,4 out=6 kernel=3 pad=1"

UNTIDY = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "comments ended by cr": BARE.replace("\n", " # a note\r").encode(),
    "mark before a comment": CLEAN.encode("utf-8-sig"),
    "mark before a name": BARE.encode("utf-8-sig"),
    "marked files joined": b"".join(line.encode("utf-8-sig") for line in BARE.splitlines(True)),
    "tabs": re.sub(" +", "\t", CLEAN).encode(),
    "indents and trailing spaces": CLEAN.replace("\n", "  \n \t").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "upper case": re.sub(r"(/\S+)|.", lambda found: found[1] or found[0].upper(), CLEAN).encode(),
    "latin-1 comment": ("# 3\xd73\n" + CLEAN).encode("latin-1"),
}

UNREADABLE = [
    (b"", ": expected at least one layer"),
    (SMALL.encode(), ":1: expected CLASS/NAME"),
    (b"# nothing follows the name\na/b\n", ":2: expected CLASS/NAME"),
    (b"#\r\n\r\n#\r\ra/b\n", ":5: expected CLASS/NAME"),
    (f"a/b {SMALL}\nA/b {SMALL}\n".encode(), ":2: a/b is listed twice"),
    (f"a/b {SMALL} stride=0\n".encode(), ":1: stride"),
    (f"a/b {SMALL} colour=red\n".encode(), ":1: colour"),
    (f"\na/b {SMALL}\xa0stride=2\n".encode(), ":2: layer: 'pad=1??stride=2' has a character"),
    (f"a/b \x1b[1m{SMALL}\n".encode(), ":1: expected plain text"),
    *[(CLEAN.encode(f"utf-16{order}"), ":1: is UTF-16") for order in ("", "-le", "-be")],
]


def bench(*arguments):
    command = [os.environ["PADFUSE_BENCH"], *arguments, "--benchmark_list_tests=true"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def compare(monkeypatch):
    """The reader of scripts/compare."""
    if sys.version_info < (3, 10) or sys.platform != "linux":
        pytest.skip("the driver needs Linux and Python 3.10")
    monkeypatch.syspath_prepend(BENCH)
    from compare.native import Shim

    return Shim(Path(os.environ["PADFUSE_BENCH"]).resolve().with_name("libpadfuse-compare.so"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "list.txt"


@pytest.mark.parametrize("form", UNTIDY)
def test_the_benchmark_reads_an_untidy_list(path, form):
    path.write_bytes(UNTIDY[form])
    listed = bench(f"--layers={path}").stdout.split()
    fused = [name for name in listed if name.endswith("/fused")]
    assert fused == [f"{name}/fused" for name, _ in LAYERS]


@pytest.mark.parametrize("form", UNTIDY)
def test_the_comparison_reads_an_untidy_list(compare, path, form):
    path.write_bytes(UNTIDY[form])
    assert [(layer.name, layer.text) for layer in compare.read_list(path)] == LAYERS


@pytest.mark.parametrize(("contents", "message"), UNREADABLE, ids=lambda value: repr(value[:20]))
def test_an_unreadable_list_is_refused_with_its_line_and_the_cause(path, contents, message):
    path.write_bytes(contents)
    result = bench(f"--layers={path}")
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"padfuse-bench: {path}{message}")


def test_an_argument_may_be_a_file_of_one_layer(compare):
    contents = "\ufeff# mine\r\nBORDER/ResNet CONV in=1,8,4 out=6 # wide\r\n\tkernel=3 pad=1\r\n"
    (layer,) = compare.read_argument(contents, "custom/unused")
    assert (layer.name, layer.text) == ("border/ResNet", "conv in=1,8,4 out=6 kernel=3 pad=1")
