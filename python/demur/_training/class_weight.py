"""Class weights, for the user's classes and not for a binary learner's two labels."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from .._validation.arrays import Array
from .._validation.classes import Classes
from .._validation.labels import class_numbers
from .._validation.parameters import as_number, expect_choice

ClassWeight: TypeAlias = Mapping[Any, float] | str | None


def class_weights(
    class_weight: ClassWeight, classes: Classes, y: Array, weights: Array | None
) -> Array | None:
    """One weight for each class. As in scikit-learn, a dict gives 1 to those that it omits."""
    if class_weight is None:
        return None
    if not isinstance(class_weight, Mapping):
        expect_choice(class_weight, "class_weight, unless it is a dict,", ("balanced",))
        mass = np.bincount(y, weights, len(classes))[: len(classes)]
        return mass.sum() / np.count_nonzero(mass) / np.where(mass > 0, mass, mass.max())
    table = np.ones(len(classes))
    named = class_numbers(np.fromiter(class_weight, object), classes.labels, "class_weight")
    table[named] = [as_number(weight, "a class weight") for weight in class_weight.values()]
    if not (np.isfinite(table).all() and table.min() >= 0 and table.any()):
        raise ValueError("class weights must be finite and not negative, and some above 0")
    return table


def learners_class_weights(
    learner: BaseEstimator | str, classes: Classes, code: Array
) -> Array | None:
    """The weights in a binary learner's own dict, if its labels 0 and 1 are the user's classes.

    A dict that can only be meant for the user's classes, and would land elsewhere, is refused.
    """
    labels = classes.labels.tolist()
    for name, value in learner.get_params().items() if hasattr(learner, "get_params") else ():
        if name.split("__")[-1] != "class_weight" or not isinstance(value, Mapping):
            continue
        if labels == [0, 1] and code.tolist() == [[-1], [1]] and value.keys() <= {0, 1}:
            return class_weights(value, classes, np.arange(2), None)
        names_classes = all(key in labels for key in value)
        names_both_sides = value.keys() == {0, 1} and labels != [0, 1]
        if not value.keys() <= {0, 1} or (value and names_classes and not names_both_sides):
            raise ValueError(
                f"the learner's {name} names your classes, but a binary learner sees only the "
                "labels 0 and 1; pass it as ECOCClassifier(class_weight=...)"
            )
    return None


def with_class_weights(
    fit_params: dict[str, Any], learner: BaseEstimator, by_row: Array
) -> dict[str, Any]:
    """Adds the weights, if the learner takes any. Otherwise only the decoder applies them."""
    if not has_fit_parameter(learner, "sample_weight"):
        return fit_params
    return {**fit_params, "sample_weight": by_row * fit_params.get("sample_weight", 1.0)}
