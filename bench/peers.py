"""Installs a peer's Python packages apart from Runwell's, the first time that they are needed."""

import subprocess
import sys
from pathlib import Path


def environment(name: str, *packages: str) -> Path:
    folder = Path(sys.prefix) / name
    stamp, wanted = folder / "installed", " ".join(packages)
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        pip = [folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*map(str, pip), *packages], check=True)
        stamp.write_text(wanted)
    return folder
