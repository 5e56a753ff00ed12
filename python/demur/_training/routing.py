"""Getting weights and other metadata to learners and splitters, with routing on or off."""

from inspect import Parameter, signature
from typing import Any

from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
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
from .parts import members_of


def router(model: BaseEstimator) -> MetadataRouter:
    routes = MetadataRouter(owner=type(model).__name__).add_self_request(model)
    for name, member in _named_members(model).items():
        learner = _routing_of(member)
        if _weight_request(learner) is None:
            # A weight means copies of a row, to the learners too, unless they are told otherwise.
            _own_request(learner).fit.add_request(param="sample_weight", alias=True)
        routes.add(
            **{name: learner}, method_mapping=MethodMapping().add(caller="fit", callee="fit")
        )
    to_split = MethodMapping().add(caller="fit", callee="split")
    return routes.add(splitter=model.cv, method_mapping=to_split)


def _named_members(model: BaseEstimator) -> dict[str, BaseEstimator]:
    members = members_of(model.estimator)
    return {f"estimator{number or ''}": member for number, member in enumerate(members)}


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
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The parameters for the `fit` of the learner or of each in a pool, and for the splitter."""
    # A learner that is not trained has no say on the weights.
    weighted = {"sample_weight": weights} if weights is not None and trains else {}
    members = _named_members(model)
    is_routing = get_config()["enable_metadata_routing"]
    if is_routing:
        routed = process_routing(model, "fit", **weighted, **params)
        fit_params = [dict(routed[name].fit) for name in members]
        split_params = dict(routed.splitter.split)
    elif params:
        raise ValueError(
            f"fit accepts {sorted(params)} only with metadata routing; call "
            "sklearn.set_config(enable_metadata_routing=True)"
        )
    else:
        fit_params = [weighted] * len(members)
        split_params = {}
    for member, own in zip(members.values(), fit_params, strict=True):
        if not weighted or isinstance(member, FrozenEstimator):
            continue
        if is_routing:
            takes_weights = "sample_weight" in own or _weight_request(_routing_of(member)) is False
        else:
            takes_weights = _takes_weights(member)
        if not takes_weights:
            raise ValueError(
                f"{type(member).__name__} takes no sample_weight; repeat the rows instead, or "
                "for a Pipeline enable metadata routing and request the weights in its steps"
            )
    return fit_params, split_params
