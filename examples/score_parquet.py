"""Streams a Parquet file of features to a Parquet file of decisions, in bounded memory.

python examples/score_parquet.py MODEL FEATURES.parquet DECISIONS.parquet
"""

import argparse
import tempfile
from pathlib import Path

import demur
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm


def score_file(model: demur.CompiledModel, source: Path, target: Path) -> None:
    features = pq.ParquetFile(source)
    # A model that knows its features' names reads those columns alone.
    names = None if model.feature_names is None else list(model.feature_names)
    label = pa.array(model.classes).type
    schema = pa.schema(
        {
            "label": label,
            "rejected": pa.bool_(),
            "confidence": pa.float64(),
            "runner_up": label,
            "unfamiliar": pa.bool_(),
        }
    )
    # The target appears only once it is whole.
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / target.name
        with (
            pq.ParquetWriter(draft, schema) as writer,
            tqdm(total=features.metadata.num_rows, unit="row", unit_scale=True) as progress,
        ):
            for decided in model.decide_batches(features.iter_batches(columns=names)):
                writer.write_table(pa.table(decided.to_dict(), schema))
                progress.update(len(decided))
        draft.replace(target)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("model", "features", "decisions"):
        parser.add_argument(name, type=Path)
    paths = parser.parse_args()
    if paths.decisions.resolve() in (paths.features.resolve(), paths.model.resolve()):
        parser.error("the decisions would overwrite an input; name another file")
    score_file(demur.load_model(paths.model), paths.features, paths.decisions)


if __name__ == "__main__":
    main()
