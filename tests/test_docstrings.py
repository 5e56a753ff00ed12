"""Every public docstring is complete, and its examples give the output that they show."""

import dataclasses
import doctest
import inspect

import demur
import pytest
from numpydoc.docscrape import get_doc_object
from numpydoc.validate import Validator, validate

# The extended summary, See Also and Examples are optional, and a summary follows the quotes.
OPTIONAL = {"ES01", "SA01", "EX01", "GL01"}
# Results that need no example of their own, since that of the call that returns them shows them.
WITHOUT_EXAMPLE = {
    *("Audit", "Costs", "Decoded", "ErrorRejectCurve", "ErrorRejectHull", "OperatingPoint"),
    *("RejectReport", "RocHull", "UnattainableTargetWarning"),
}
MAIN_METHODS = [
    f"{estimator}.{method}"
    for estimator in ("ECOCClassifier", "RejectClassifier")
    for method in ("audit", "calibrate", "decide", "explain", "with_reject")
]
EXPORTS = {name: getattr(demur, name) for name in demur.__all__}


def public_members(cls):
    """The methods and properties that demur defines, in this class or in a base."""
    for name, member in inspect.getmembers(cls):
        function = member.fget if isinstance(member, property) else member
        if name.startswith("_") or not (inspect.isfunction(function) or inspect.ismethod(function)):
            continue
        # The mark is on the methods by which rules are solved, and their overrides inherit it.
        is_internal = ":meta private:" in (inspect.getdoc(member) or "")
        if function.__module__.startswith("demur") and not is_internal:
            yield name, member


PUBLIC = EXPORTS | {
    f"{owner}.{name}": member
    for owner, cls in EXPORTS.items()
    if inspect.isclass(cls)
    for name, member in public_members(cls)
}


class PublicValidator(Validator):
    """Checks the Attributes of a record that demur returns as numpydoc checks Parameters."""

    def __init__(self, obj_name):
        super().__init__(get_doc_object(PUBLIC[obj_name]))
        self.is_record = dataclasses.is_dataclass(self.obj) and not self.doc["Parameters"]

    @property
    def signature_parameters(self):
        if self.obj is demur.CompiledModel:
            return ()  # Its constructor takes private records.
        return tuple(name for name in super().signature_parameters if not name.startswith("_"))

    @property
    def doc_all_parameters(self):
        if not self.is_record:
            return super().doc_all_parameters
        return {entry.name: (entry.type, entry.desc) for entry in self.doc["Attributes"]}


def parse_examples(name):
    return doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, EXPORTS, name, None, 0)


def test_inherited_methods_and_properties_are_checked():
    assert {"ECOCClassifier.decide", "CompiledModel.rule", "Decisions.from_frame"} <= PUBLIC.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_is_complete(name):
    errors = validate(name, PublicValidator)["errors"]
    assert [error for error in errors if error[0] not in OPTIONAL] == []


@pytest.mark.parametrize("name", [*sorted(EXPORTS.keys() - WITHOUT_EXAMPLE), *MAIN_METHODS])
def test_a_main_name_has_an_example(name):
    assert parse_examples(name).examples


# An inherited method's examples are run once.
WITH_EXAMPLES = {
    member.__doc__: name for name, member in PUBLIC.items() if ">>>" in (member.__doc__ or "")
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", WITH_EXAMPLES.values())
def test_examples_give_their_output(name):
    report = []
    result = doctest.DocTestRunner(verbose=False).run(parse_examples(name), out=report.append)
    assert not result.failed, "".join(report)
