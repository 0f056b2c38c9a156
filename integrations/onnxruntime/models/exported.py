"""The store of exported models, filled on demand."""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from .catalogue import Model
from .errors import RunError

EXPORTER = Path(__file__).resolve().with_name("export")
REQUIREMENTS = EXPORTER / "requirements.txt"
PACKAGES_SCRIPT = EXPORTER.parents[3] / "scripts/lib/packages.sh"


def _exporter_digest() -> str:
    sources = [*sorted(EXPORTER.glob("*.py")), REQUIREMENTS]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _python_with_pytorch(venv: Path) -> Path:
    command = ["bash", "-c", 'source "$0" && need_venv "$@" >&2', str(PACKAGES_SCRIPT)]
    if subprocess.run([*command, venv, REQUIREMENTS]).returncode != 0:
        raise RunError(f"could not install {REQUIREMENTS} into {venv}")
    return venv / "bin/python"


def _export(model: Model, python: Path, targets: tuple[Path, ...]) -> None:
    print(f"Exporting {targets[0]}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=targets[0].parent) as scratch:
        drafts = [Path(scratch, target.name) for target in targets]
        variant = [model.architecture, str(model.scale), str(model.width)]
        export = subprocess.run(
            [python, "-P", "-m", f"{__package__}.export", *variant, *drafts],
            capture_output=True,
            text=True,
        )
        if export.returncode != 0:
            raise RunError(
                f"could not export {model.name} (status {export.returncode}):\n{export.stderr}"
            )
        for draft, target in zip(drafts, targets):
            draft.replace(target)


def model_and_inputs_files(model: Model, work_directory: Path) -> tuple[Path, Path]:
    """Exports the model unless the exporter, as it is now, has done so before."""
    store, name = work_directory / "models", model.name
    files = store / f"{name}.onnx", store / f"{name}.inputs.npz"
    stamp, digest = store / f"{name}.stamp", _exporter_digest()
    if not all(path.is_file() for path in (*files, stamp)) or stamp.read_text() != digest:
        store.mkdir(parents=True, exist_ok=True)
        _export(model, _python_with_pytorch(work_directory / "export-venv"), files)
        stamp.write_text(digest)
    return files
