"""The requests that the CMake package accepts, were it release 1.2.3."""

import shutil
import subprocess
from pathlib import Path

import pytest

TEMPLATE = Path(__file__).resolve().parents[1] / "packaging/padfuse-config-version.cmake.in"
VALUES = {"VERSION": "1.2.3", "MAJOR_VERSION": "1", "POINTER_SIZE": "8"}
ACCEPTED = ["", "1", "1.2", "1.2.3 EXACT", "0.9...2.0", "0.9...<2", "1...1.2.3", "1.2.3...3"]
REJECTED = ["0.9", "1.3", "2", "1.2 EXACT", "0.1...0.9", "1...1.2", "1...<1.2.3", "1.3...2"]


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize("wanted", ACCEPTED + REJECTED)
def test_find_package(tmp_path, wanted):
    text = TEMPLATE.read_text()
    for name, value in VALUES.items():
        text = text.replace(f"@{name}@", value)
    (tmp_path / "padfuse-config-version.cmake").write_text(text)
    (tmp_path / "padfuse-config.cmake").touch()
    (tmp_path / "find.cmake").write_text(
        f"find_package(padfuse {wanted} QUIET PATHS ${{CMAKE_CURRENT_LIST_DIR}} NO_DEFAULT_PATH)\n"
        'message("${padfuse_FOUND}")\n'
    )
    command = ["cmake", "-P", tmp_path / "find.cmake"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ("1\n" if wanted in ACCEPTED else "0\n")
