"""The store of exported models, filled on demand."""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from .catalogue import KOKORO, Model
from .errors import RunError

EXPORTER = Path(__file__).resolve().with_name("export")
QUANTISER = EXPORTER.with_name("quantise")
REQUIREMENTS = EXPORTER / "requirements.txt"
PACKAGES_SCRIPT = EXPORTER.parents[3] / "scripts/lib/packages.sh"

Files = tuple[Path, Path]  # a model and its inputs
Command = list[str | Path]  # an interpreter, a module of this package, and its first arguments


def _python_with_pytorch(venv: Path) -> Path:
    command = ["bash", "-c", 'source "$0" && need_venv "$@" >&2', str(PACKAGES_SCRIPT)]
    if subprocess.run([*command, venv, REQUIREMENTS]).returncode != 0:
        raise RunError(f"could not install {REQUIREMENTS} into {venv}")
    return venv / "bin/python"


def _run(command: Command, targets: Files) -> None:
    print(f"Exporting {targets[0]}", file=sys.stderr)
    python, module, *arguments = command
    with tempfile.TemporaryDirectory(dir=targets[0].parent) as scratch:
        drafts = [Path(scratch, target.name) for target in targets]
        export = subprocess.run(
            [python, "-P", "-m", f"{__package__}.{module}", *arguments, *drafts],
            capture_output=True,
            text=True,
        )
        if export.returncode != 0:
            raise RunError(
                f"could not export {targets[0].stem} (status {export.returncode}):\n{export.stderr}"
            )
        for draft, target in zip(drafts, targets):
            draft.replace(target)


def _sources(model: Model) -> list[Path]:
    if model.architecture == KOKORO:
        return [QUANTISER / "kokoro.py"]
    exporter = [*sorted(EXPORTER.glob("*.py")), REQUIREMENTS]
    return [*exporter, QUANTISER / "static.py"] if model.scheme else exporter


def _command(model: Model, work_directory: Path) -> Command:
    if model.scheme:
        original = model_and_inputs_files(model.original, work_directory)
        return [sys.executable, "quantise.static", model.scheme, *original]
    python = _python_with_pytorch(work_directory / "export-venv")
    if model.architecture == KOKORO:
        return [python, "quantise.kokoro"]
    return [python, "export", model.architecture, str(model.scale), str(model.width)]


def model_and_inputs_files(model: Model, work_directory: Path) -> Files:
    """Exports the model unless its exporter, as it is now, has done so before."""
    store, name = work_directory / "models", model.name
    files = store / f"{name}.onnx", store / f"{name}.inputs.npz"
    stamp = store / f"{name}.stamp"
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in _sources(model))).hexdigest()
    if not all(path.is_file() for path in (*files, stamp)) or stamp.read_text() != digest:
        store.mkdir(parents=True, exist_ok=True)
        _run(_command(model, work_directory), files)
        stamp.write_text(digest)
    return files
