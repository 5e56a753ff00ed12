"""Installs demur as a user would, and runs the README's example and the command there.

A wheel is installed where there is no Rust. An sdist or a `git+` URL is built by pip.
"""

import argparse
import csv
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
# This follows the README's example, and uses its names.
SAVE = """
import numpy as np
from demur import compile_model

compile_model(model).save("model.npz")
header = ",".join(f"x{column}" for column in range(X_new.shape[1]))
np.savetxt("rows.csv", X_new, delimiter=",", header=header, comments="")
np.savetxt("expected.csv", np.c_[decided.label, decided.rejected], "%d", ",")
"""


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


def environment(has_rust: bool) -> dict[str, str]:
    folders = [
        folder
        for folder in os.get_exec_path()
        if has_rust or not any(shutil.which(tool, path=folder) for tool in ("cargo", "rustc"))
    ]
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return inherited | {"PATH": os.pathsep.join(folders), "MPLBACKEND": "Agg", "PYTHONUTF8": "1"}


def check_scored(folder: Path) -> None:
    with (folder / "scored.csv").open() as scored, (folder / "expected.csv").open() as expected:
        found = [
            [row["label"], str(int(row["rejected"] == "true"))] for row in csv.DictReader(scored)
        ]
        if found != list(csv.reader(expected)):
            sys.exit("demur score and the estimator decide differently")


def run_installed(source: str, is_wheel: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "venv")
        venv.create(home, with_pip=True, symlinks=os.name != "nt")
        programs = home / ("Scripts" if os.name == "nt" else "bin")
        python, command = programs / "python", programs / "demur"
        install = [python, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        install += ["--no-compile", *(["--only-binary=:all:"] if is_wheel else [])]
        for arguments in (
            [*install, source],
            # Before the extras are there, so that an undeclared dependency shows.
            [python, "-c", "from demur import *"],
            [command, "--version"],
            # The installed package satisfies this name, so pip does not build it again.
            [*install, "demur[plot,cli]"],
            [python, "-c", first_example() + SAVE],
            [command, "show", "model.npz"],
            [command, "score", "model.npz", "rows.csv", "scored.csv"],
        ):
            subprocess.run(arguments, check=True, cwd=folder, env=environment(not is_wheel))
        check_scored(Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a wheel, an sdist or a git+ URL")
    source = parser.parse_args().source
    if is_wheel := source.endswith(".whl"):
        check_contents(Path(source))
    run_installed(source if source.startswith("git+") else str(Path(source).resolve()), is_wheel)
    print(f"{source} installs, and runs the README's example and the command.")


if __name__ == "__main__":
    main()
