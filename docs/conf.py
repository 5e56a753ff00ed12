"""Sphinx settings for `make docs`. The build needs no network."""

import inspect
import re

import demur
from demur._reject.rule import Rule

project = "demur"
release = demur.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["_templates"]
default_role = "code"

html_theme = "furo"
html_title = f"demur {release}"
html_show_copyright = False

# Headings get the anchors that GitHub gives them, so a link works in both places.
myst_heading_anchors = 3

autodoc_typehints = "none"
numpydoc_show_class_members = False

# These are for scikit-learn to call, though they are defined on the estimators.
_METADATA_ROUTING = ("set_fit_request", "set_score_request", "get_metadata_routing")


def documented_methods(name):
    """The methods of a public class that demur defines, itself or in a private base class."""
    cls = getattr(demur, name)
    if issubclass(cls, Rule):
        return []  # Their methods are for the estimators to call.
    return [
        member
        for member, value in inspect.getmembers(cls, inspect.isroutine)
        if not member.startswith(("_", *_METADATA_ROUTING))
        and (getattr(value, "__module__", None) or "").partition(".")[0] == "demur"
    ]


# Some file systems cannot tell this page from that of `Audit`.
autosummary_filename_map = {"demur.audit": "demur.audit_function"}
autosummary_context = {
    "methods_of": {
        name: documented_methods(name)
        for name in demur.__all__
        if inspect.isclass(getattr(demur, name))
    }
}


def escape_shapes(app, what, name, obj, options, lines):
    """Keeps reST from reading scikit-learn's usual "shape (n_features_in_,)" as a link."""
    lines[:] = [re.sub(r"(shape \(\w+)_(?=[,)])", r"\1\\_", line) for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", escape_shapes)
