"""The example scripts and the experiments."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

ROOT = Path(__file__).parent.parent


def run(script, *arguments):
    command = [sys.executable, ROOT / script, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_demo_shows_the_gain_that_the_readme_claims(tmp_path):
    printed = run("examples/triage.py", tmp_path / "plot.png", "--splits", "2")
    errors = dict(re.findall(r"^  (.+?) +(\d+) \|", printed, re.MULTILINE))
    assert int(errors["demur, LinearSVC"]) < int(errors["logistic regression, C=3"]) / 2
    assert (tmp_path / "plot.png").stat().st_size


def test_routing_tickets(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.choice(["balance", "card", "report_fraud", "transfer", "oos"], 2400)
    words = np.where(rng.random((2400, 8)) < 0.5, labels[:, None], "any")
    texts = [
        " ".join(f"{word}{rng.integers(900 if word == 'oos' else 40)}" for word in row)
        for row in words
    ]
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "tickets.csv")
    printed = run("examples/route_tickets.py", tmp_path / "tickets.csv")
    assert float(re.search(r"1\. ([\d.]+)% of the routed", printed)[1]) < 4
    routed, total = map(int, re.search(r"2\. (\d+) of (\d+)", printed).groups())
    assert routed < 0.2 * total and "exactly 500 in review" in printed


@pytest.mark.parametrize(
    ("script", "options"),
    [
        ("paper_trimmed_loss", ["--quick"]),
        ("paper_roecoc", ["--quick"]),
        ("quality", ["--sets", "iris", "--splits", "1"]),
    ],
)
def test_experiments_run_on_any_folder(script, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, n_classes in (("glass", 6), ("iris", 3)):
        X, y = make_blobs(210, 5, centers=n_classes, cluster_std=6, random_state=0)
        pd.DataFrame(X).assign(label=y).to_csv(f"{name}.csv", index=False)
    kind = ["choices"] if script == "quality" else []
    printed = run(f"benches/{script}.py", *kind, tmp_path, *options)
    assert re.search(r"\|.*\d\.\d+.*\|", printed)
