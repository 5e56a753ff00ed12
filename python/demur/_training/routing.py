"""Getting weights and other metadata to learners and splitters, with routing on or off."""

from inspect import Parameter, signature
from typing import Any

from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from .._validation.arrays import Array, Rows


def router(model: BaseEstimator) -> MetadataRouter:
    learner = _routing_of(model.estimator)
    if _weight_request(learner) is None:
        # A weight means copies of a row, to the learners too, unless they are told otherwise.
        _own_request(learner).fit.add_request(param="sample_weight", alias=True)
    return (
        MetadataRouter(owner=type(model).__name__)
        .add_self_request(model)
        .add(estimator=learner, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        .add(splitter=model.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    )


def _supports_routing(estimator: BaseEstimator) -> bool:
    try:
        get_routing_for_object(estimator)
    except NotImplementedError:  # As AdaBoost does, and whatever holds it.
        return False
    return True


def _routing_of(estimator: BaseEstimator) -> MetadataRequest | MetadataRouter:
    if _supports_routing(estimator):
        return get_routing_for_object(estimator)
    request = MetadataRequest(owner=type(estimator).__name__)
    if _takes_weights(estimator):
        request.fit.add_request(param="sample_weight", alias=None)
    return request


def _own_request(routing: MetadataRequest | MetadataRouter) -> MetadataRequest:
    """What an estimator asks for itself. One that also routes, such as RidgeClassifierCV, may."""
    if isinstance(routing, MetadataRequest):
        return routing
    own = dict(routing).get("$self_request")
    return MetadataRequest(owner="") if own is None else own.router


def _weight_request(routing: MetadataRequest | MetadataRouter) -> str | bool | None:
    return _own_request(routing).fit.requests.get("sample_weight", "none")


def _takes_weights(estimator: BaseEstimator) -> bool:
    """Whether `fit` takes them with routing off. Ensembles and searches do so in `**params`."""
    if has_fit_parameter(estimator, "sample_weight"):
        return True
    kinds = [parameter.kind for parameter in signature(estimator.fit).parameters.values()]
    return Parameter.VAR_KEYWORD in kinds and not isinstance(estimator, Pipeline)


def fit_learner(learner: BaseEstimator, X: Rows, y: Array, params: dict[str, Any]) -> None:
    """Calls `fit`. A learner that cannot route takes its weights only with routing off."""
    if params and get_config()["enable_metadata_routing"] and not _supports_routing(learner):
        with config_context(enable_metadata_routing=False):
            learner.fit(X, y, **params)
    else:
        learner.fit(X, y, **params)


def route(
    model: BaseEstimator, weights: Array | None, params: dict[str, Any], trains: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters for the learners' `fit` and for the splitter."""
    weighted = {} if weights is None else {"sample_weight": weights}
    if get_config()["enable_metadata_routing"]:
        # A learner that is not trained has no say on the weights.
        routed = process_routing(model, "fit", **(weighted if trains else {}), **params)
        fit_params = dict(routed.estimator.fit)
        split_params = dict(routed.splitter.split)
        takes_weights = (
            "sample_weight" in fit_params or _weight_request(_routing_of(model.estimator)) is False
        )
    elif params:
        raise ValueError(
            f"fit passes on {sorted(params)} only with metadata routing; call "
            "sklearn.set_config(enable_metadata_routing=True)"
        )
    else:
        fit_params = weighted
        split_params = {}
        takes_weights = trains and _takes_weights(model.estimator)
    if weighted and trains and not takes_weights:
        raise ValueError(
            f"{type(model.estimator).__name__} takes no sample_weight; repeat the rows instead, or "
            "for a Pipeline enable metadata routing and request the weights in its steps"
        )
    return fit_params, split_params
