"""`demur show`: a model's input columns, rule and held-out rates, in words."""

from .._reject.rule_list import RuleList
from .._runtime.compiled_model import CompiledModel


def describe_model(model: CompiledModel) -> str:
    # `repr` keeps a name's control characters from reaching the terminal.
    columns = "read by position"
    if model.feature_names is not None:
        columns = f"matched by name: {', '.join(map(repr, model.feature_names))}"
    classes = ", ".join(map(repr, model.classes.tolist()))
    lines = [
        f"Takes {model.n_features:,} columns, {columns}",
        f"Predicts one of {len(model.classes):,} classes: {classes}",
        f"Rejects a row with a confidence below {model.threshold:.6g}.",
    ]
    point = model.operating_point
    if point is None:
        lines.append("The file does not hold its rule or its rates; compile the model again.")
        return "\n".join(lines)
    for label, threshold in point.class_thresholds.items():
        lines.append(f"A prediction of {label!r} needs a confidence of {threshold:.6g}.")
    rules = ", ".join(map(str, RuleList(model.rule).given))
    lines += [f"Rule: {rules or 'none'}", str(point)]
    unknown = model._stated().classes.unknown
    if unknown is not None:
        lines.append(
            f"The reject rate and the error rate assume the same share of {unknown!r} rows as "
            "among the held-out rows. The estimator's operating_point_ prints that share."
        )
    return "\n".join(lines)
