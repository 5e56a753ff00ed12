"""Routes support tickets under five business rules at once.

    python examples/route_tickets.py TICKETS.csv [--strict LABEL ...] [--unknown LABEL]

TICKETS.csv has the columns `text` and `label`. A quarter of its rows stand in for a day's traffic.
"""

import argparse
import warnings
from pathlib import Path

import demur
import pandas as pd
from demur import ECOCClassifier, MaxMiss, MaxRisk
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tickets", type=Path)
    parser.add_argument("--unknown", default="oos", help="the label of out-of-scope tickets")
    parser.add_argument("--strict", nargs="*", help="by default, the labels that contain 'fraud'")
    parser.add_argument("--review", type=int, default=500, help="what the team can take in a day")
    options = parser.parse_args()

    tickets = pd.read_csv(
        options.tickets, usecols=["text", "label"], dtype=str, keep_default_na=False
    )
    today = tickets.sample(frac=0.25, random_state=0)
    past = tickets.drop(today.index).sample(frac=1, random_state=0)
    labels = sorted(set(past["label"]))
    strict = options.strict or [label for label in labels if "fraud" in label]

    rules = [MaxRisk(0.02)]
    if options.unknown in labels:
        rules.append(MaxMiss(0.10, labels=[options.unknown]))
    if strict:
        rules.append(MaxRisk(0.005, labels=strict))
    router = ECOCClassifier(LinearSVC(), unknown=options.unknown, reject=rules, random_state=0)
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), router)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", demur.UnattainableTargetWarning)
        model.fit(past["text"], past["label"])
    print(router.operating_point_)
    for warning in caught:
        print(f"Why not: {warning.message}")

    decided = demur.decide(model, today["text"], top=3)
    table = today.join(decided.to_pandas().rename(columns={"label": "prediction"}))
    routed = table[~table["rejected"]]
    print(f"\nToday's {len(table):,} tickets, of which {len(routed):,} are routed:")
    is_right = routed["prediction"] == routed["label"]
    print(f"1. {1 - is_right.mean():.1%} of the routed tickets are wrong.")
    is_unknown = table["label"] == options.unknown
    slipped = (is_unknown & ~table["rejected"]).sum()
    print(f"2. {slipped} of {is_unknown.sum()} out-of-scope tickets are routed.")
    urgent = is_right[routed["prediction"].isin(strict)]
    print(f"3. {urgent.sum()} of the {len(urgent)} tickets routed to {strict} are right.")
    doubtful = table[table["rejected"] & ~is_unknown]
    listed = doubtful[["top_1", "top_2", "top_3"]].eq(doubtful["label"], axis=0).any(axis=1)
    print(f"4. In review, {listed.mean():.0%} of in-scope tickets have their label in the top 3.")

    # The queue can grow to the team's capacity, but never drops a ticket that the rules reject.
    dropped = ""
    if decided.rejected.sum() > options.review:
        dropped = f" The rules alone need {decided.rejected.sum():,}, so they are set aside."
        decided = router.with_reject(None).decide(model[0].transform(today["text"]))
    queue = decided.review(options.review)
    wrong = (queue.label != today["label"].to_numpy())[~queue.rejected].mean()
    print(f"5. With exactly {queue.rejected.sum()} in review, {wrong:.1%} are wrong.{dropped}")


if __name__ == "__main__":
    main()
