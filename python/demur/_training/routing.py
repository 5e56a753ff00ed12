"""Getting weights and other metadata to learners and splitters, with routing on or off."""

from typing import Any

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from .._validation.arrays import Array


def router(model: BaseEstimator) -> MetadataRouter:
    learner = get_routing_for_object(model.estimator)
    if _weight_request(learner) is None:
        # A weight means copies of a row, to the learners too, unless they are told otherwise.
        learner.fit.add_request(param="sample_weight", alias=True)
    return (
        MetadataRouter(owner=type(model).__name__)
        .add_self_request(model)
        .add(estimator=learner, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        .add(splitter=model.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    )


def _weight_request(routing: MetadataRequest | MetadataRouter) -> str | bool | None:
    return (
        routing.fit.requests.get("sample_weight", "none")
        if isinstance(routing, MetadataRequest)
        else "none"
    )


def route(
    model: BaseEstimator, weights: Array | None, params: dict[str, Any], trains: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters for the learners' `fit` and for the splitter."""
    weighted = {} if weights is None else {"sample_weight": weights}
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(model, "fit", **weighted, **params)
        fit_params = dict(routed.estimator.fit)
        split_params = dict(routed.splitter.split)
        takes_weights = (
            "sample_weight" in fit_params
            or _weight_request(get_routing_for_object(model.estimator)) is False
        )
    elif params:
        raise ValueError(
            f"fit passes on {sorted(params)} only with metadata routing; call "
            "sklearn.set_config(enable_metadata_routing=True)"
        )
    else:
        fit_params = weighted
        split_params = {}
        takes_weights = trains and has_fit_parameter(model.estimator, "sample_weight")
    if weighted and trains and not takes_weights:
        raise ValueError(
            f"{type(model.estimator).__name__} takes no sample_weight; repeat the rows instead, or "
            "for a Pipeline enable metadata routing and request the weights in its steps"
        )
    return fit_params, split_params
