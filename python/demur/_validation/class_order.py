"""Detecting a table whose own labels put the classes in another order."""

from collections.abc import Hashable

from .arrays import Array
from .frames import are_shuffled_numbers
from .labels import as_objects, spelling


def expect_class_order(axes: tuple[tuple[Hashable, ...], ...], classes: Array, name: str) -> None:
    """Refuses a table that is read by position, but labelled with the classes in another order.

    A label may be a class or its number, also behind a prefix or before a suffix, as in "p_cat".
    """
    expected = [spelling(label) for label in as_objects(classes)]
    for labels in axes:
        if len(labels) == len(expected) and _is_reordered(labels, expected):
            raise ValueError(
                f"{name} is labelled {[str(label) for label in labels]}, but the classes are in "
                f"the order {expected}; reorder it, or pass its order as `classes`"
            )


def _is_reordered(labels: tuple[Hashable, ...], classes: list[str]) -> bool:
    found = [spelling(label) for label in labels]
    numbers = [str(number) for number in range(len(classes))]
    for texts, names in (
        (found, classes),
        (_folded(found), _folded(classes)),
        (found, numbers),
    ):
        if orders := _with_common_affixes(texts, names):
            return texts not in orders
    return are_shuffled_numbers(labels)


def _folded(texts: list[str]) -> list[str]:
    """Texts as they often become the names of columns."""
    return [text.casefold().replace(" ", "_") for text in texts]


def _with_common_affixes(texts: list[str], names: list[str]) -> list[list[str]]:
    """Each way to put one prefix and one suffix on all names that gives the texts, in any order."""
    first = texts[0]
    affixes = {
        (first[:start], first[start + len(name) :])
        for name in names
        for start in range(len(first) + 1)
        if first.startswith(name, start)
    }
    orders = [[prefix + name + suffix for name in names] for prefix, suffix in affixes]
    return [order for order in orders if sorted(order) == sorted(texts)]
