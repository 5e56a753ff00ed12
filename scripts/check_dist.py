"""Installs a wheel as a user would, with no Rust and no checkout, and runs the README's example."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

README = Path(__file__).parent.parent / "README.md"
REQUIRED = ("demur/py.typed", "demur/_core.pyi", ".dist-info/licenses/LICENSE")


def check_contents(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    if missing := [end for end in REQUIRED if not any(name.endswith(end) for name in names)]:
        sys.exit(f"{wheel.name} lacks {', '.join(missing)}")
    if "-abi3-" not in wheel.name:
        sys.exit(f"{wheel.name} is not an abi3 wheel")


def first_example() -> str:
    text = README.read_text(encoding="utf-8")
    block = re.search(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    if block is None:
        sys.exit(f"{README} has no Python block")
    return block[1]


def environment_without_rust() -> dict[str, str]:
    folders = [
        folder
        for folder in os.get_exec_path()
        if not any(shutil.which(tool, path=folder) for tool in ("cargo", "rustc"))
    ]
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return inherited | {"PATH": os.pathsep.join(folders), "MPLBACKEND": "Agg", "PYTHONUTF8": "1"}


def run_installed(wheel: Path, code: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "venv")
        venv.create(home, with_pip=True, symlinks=os.name != "nt")
        python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
        install = [
            "-m",
            "pip",
            "install",
            "-q",
            "--disable-pip-version-check",
            "--only-binary=:all:",
        ]
        for arguments in (
            [*install, str(wheel)],
            # Before the extra is there, so that an undeclared dependency shows.
            ["-c", "from demur import *"],
            [*install, f"{wheel}[plot]"],
            ["-c", code],
        ):
            subprocess.run(
                [python, *arguments], check=True, cwd=folder, env=environment_without_rust()
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel.resolve()
    check_contents(wheel)
    run_installed(wheel, first_example())
    print(f"{wheel.name} installs without Rust and runs the README's example.")


if __name__ == "__main__":
    main()
