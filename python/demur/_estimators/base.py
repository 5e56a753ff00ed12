"""What both estimators share: fitting to a rule, changing the rule, and deciding."""

import copy
from collections.abc import Hashable
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from .._arrays.decisions import Decisions
from .._arrays.functions import error_reject_curve
from .._arrays.records import ErrorRejectCurve
from .._decoding.base import Candidate
from .._decoding.held_out import CrossFit
from .._reject.audit import Audits, Promise
from .._reject.rule_list import Reject, RuleList
from .._runtime.batches import DecidesInBatches
from .._runtime.engine import Engine, ScoredRows
from .._runtime.predictor import Predictor
from .._runtime.request import PLAIN, Request
from .._stored import Versioned
from .._training.class_weight import with_class_weights
from .._training.data import TrainingData, is_pairwise
from .._training.inputs import expect_plain_rows
from .._training.parts import members_of
from .._training.probes import Probes
from .._training.problem import Problem, set_aside
from .._training.repeats import find_repeats
from .._training.routing import route, router
from .._training.scorer import Scorer
from .._training.seen_rows import SeenRows
from .._training.sources import ScoreSource
from .._training.splits import CrossValidation, check_splitter
from .._training.vocabulary import without_own_words
from .._validation.arrays import Array, Rows, checked_weights, count_rows
from .._validation.cells import as_cells, row_hashes
from .._validation.classes import Classes
from .._validation.frames import column_names, score_labels
from .._validation.one_row import one_row
from .._validation.parameters import Seed, as_generator, as_threads
from .._validation.warn import warn
from .calibration import calibrated
from .explanation import Explanation, explain
from .fitted import FittedModel, expect_new_to_frozen_models
from .judging import Judge, NewRows
from .labelled import expect_known_to, find_classes, number_labels, read_labels
from .operation import judge_options, operate

_LARGEST = np.finfo(float).max


class Trained(NamedTuple):
    scorer: Scorer
    candidates: list[Candidate]
    cross_fit: CrossFit
    # The rows that the learners or the decoder were trained on, which `calibrate` must refuse.
    learned_from: Array
    probes: Probes | None


class SelectiveClassifier(
    Versioned, DecidesInBatches, Audits, MetaEstimatorMixin, ClassifierMixin, BaseEstimator
):
    """A classifier with a reject rule. A subclass names its source of scores, and decodes them."""

    estimator: BaseEstimator | str
    reject: Reject
    cv: CrossValidation
    classes: ArrayLike | None
    unknown: Hashable | None
    random_state: Seed
    n_threads: int | None

    def _score_source(self) -> ScoreSource:
        raise NotImplementedError

    def _guarantee_share(self, source: ScoreSource) -> float:
        """The share of the rows that `fit` sets aside for a guarantee."""
        raise NotImplementedError

    def _train(self, source: ScoreSource, problem: Problem) -> Trained:
        raise NotImplementedError

    def _sized_by_classes(self, source: ScoreSource) -> bool:
        return not source.trains

    def _class_weights(self, classes: Classes, y: Array, weights: Array | None) -> Array | None:
        return None

    def fit(
        self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Train the model, and set its threshold on held-out rows.

        If a rule has a `confidence_level`, a random part of the rows is set aside to test the
        guarantee and is never trained on: 30% when demur trains the classifier. If `fit` raises,
        the model stays as it was.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            The training rows, in any form that `estimator` takes, such as raw texts for a
            `Pipeline` with a vectoriser. With "precomputed", the held-out scores.
        y : array-like of shape (n_samples,)
            The true labels, one for each row.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. A row with weight w counts as w copies of that row, in training and in the
            measured rates. A rule with `confidence_level` does not accept weights.
        **params
            Metadata for the `fit` of `estimator` and for the splitter, such as `groups`. This needs
            `sklearn.set_config(enable_metadata_routing=True)`.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If the input is invalid or the rules conflict, or if a guarantee is combined with groups
            or custom splits, whose rows are not independent.

        Warns
        -----
        UnattainableTargetWarning
            If a target can be met only by rejecting every row that it applies to.
        """
        draft = copy.copy(self)
        draft._fit(self._score_source(), X, y, sample_weight, params)
        self.__dict__ = draft.__dict__
        return self

    def _fit(
        self,
        source: ScoreSource,
        X: Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        params: dict[str, Any],
    ) -> None:
        problem = self._pose(source, RuleList(self.reject), X, y, sample_weight, params)
        self._solve(source, problem)

    def _solve(self, source: ScoreSource, problem: Problem) -> Judge:
        """Trains and adopts a model. Returns the held-out rows of that training."""
        rules = RuleList(self.reject)
        repeats = problem.repeats
        classes = problem.classes
        features = problem.features
        n_threads = problem.data.n_threads
        reserved = None
        if rules.guarantees:
            problem, reserved = set_aside(problem, self._guarantee_share(source), rules)
        scorer, candidates, cross_fit, learned_from, probes = self._train(source, problem)

        held_out = judge = Judge(cross_fit, repeats.truth, len(problem.data.y), probes)
        options = judge_options(candidates, judge)
        plan = options[0].outcomes
        if reserved is not None:
            X = problem.data.to_score(reserved)
            truth = repeats.truth[reserved]
            cells = problem.cells_to_score[reserved]
            judge = NewRows(scorer, candidates, X, cells, truth, n_threads).judge()
            options = judge_options(candidates, judge)
        operation = operate(
            self.reject, classes, options, options[0], judge, None if reserved is None else plan
        )
        plan = operation.options[0].outcomes if reserved is None else plan.thinned(np.empty(0))
        seen = None
        if len(learned_from):
            seen = SeenRows.of(
                row_hashes(problem.cells, True, n_threads)[learned_from], repeats.chance_twins
            )
        self._adopt(FittedModel(features, classes, scorer, candidates, operation, plan, seen))
        self.classes_ = classes.labels
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if features.count is not None:
            self.n_features_in_ = features.count
        if features.names is not None:
            self.feature_names_in_ = np.array(features.names, dtype=object)
        return held_out

    def _pose(
        self,
        source: ScoreSource,
        rules: RuleList,
        X: Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        params: dict[str, Any],
    ) -> Problem:
        """Checks all input, before anything is trained."""
        generator = as_generator(self.random_state)
        n_threads = as_threads(self.n_threads)
        check_splitter(self.cv)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        expect_plain_rows(X, self.estimator)
        features = source.features(X)
        column_labels = score_labels(X) if source.is_precomputed else ()
        X = source.accept(X)
        labels = read_labels(y, count_rows(X))
        weights = rules.read_weights(sample_weight, len(labels))
        fitted_elsewhere = source.fitted_model()
        listed = self.classes
        if listed is None and fitted_elsewhere is not None:
            listed = fitted_elsewhere.classes_
            expect_known_to(
                fitted_elsewhere, labels if weights is None else labels[weights > 0], self.unknown
            )
        # A class whose rows all have weight 0 is dropped, unless given scores or a code include it.
        counted = (
            labels if weights is None or self._sized_by_classes(source) else labels[weights > 0]
        )
        classes = find_classes(counted, listed, self.unknown)
        rules.check(classes)
        numbers = number_labels(labels, classes, weights)
        pairwise = source.trains and is_pairwise(self.estimator)
        if pairwise and X.shape != (len(labels), len(labels)):
            raise ValueError(f"a precomputed kernel must be square, but X has shape {X.shape}")

        is_counted = np.ones(len(labels), bool) if weights is None else weights > 0
        is_known = numbers < len(classes)
        # No learner sees an unknown row, so any class can stand in for its label.
        targets = np.where(is_known, numbers, 0)
        class_weight = self._class_weights(classes, numbers, weights)
        member_params, split_params = route(self, weights, params, source.trains)
        fit_params = member_params[0]
        if class_weight is not None and source.trains:
            fit_params = with_class_weights(fit_params, self.estimator, class_weight[targets])
        expect_new_to_frozen_models(self.estimator, X, n_threads)
        cells = as_cells(X)
        repeats = find_repeats(cells, numbers, weights, n_threads)
        units = repeats.units
        if split_params.get("groups") is not None:
            units = np.unique(np.asarray(split_params["groups"]), return_inverse=True)[1]
            repeats = replace(repeats, truth=replace(repeats.truth, groups=units))
        as_new = without_own_words(X, units) if source.trains and not pairwise else None
        return Problem(
            data=TrainingData(X, targets, weights, fit_params, pairwise, n_threads, units, as_new),
            cells=cells,
            rows=np.flatnonzero(is_counted & is_known),
            examples=np.flatnonzero(is_counted & ~is_known),
            repeats=repeats,
            member_params=member_params,
            classes=classes,
            class_weight=class_weight,
            features=features,
            column_labels=column_labels,
            cv=self.cv,
            split_params=split_params,
            random_state=self.random_state,
            generator=generator,
        )

    def _adopt(self, fitted: FittedModel) -> None:
        self._fitted = fitted
        self.operating_point_ = fitted.point

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        if "_fitted" in self.__dict__:
            # A pickled operating point lacks the share of unknown rows.
            self._adopt(self._fitted)

    def calibrate(
        self,
        X: Rows,
        y: ArrayLike | None = None,
        *,
        reject: Reject = None,
        sample_weight: ArrayLike | None = None,
        sampling_rate: ArrayLike | None = None,
    ) -> Self:
        """Set the threshold from new rows, without retraining.

        Use it after the data has drifted, or to obtain a guarantee. It updates `operating_point_`,
        and later audits compare with these rows. If it raises, the model stays as it was.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            Rows that the model was not trained on, and that are like the rows it will decide.
        y : array-like of shape (n_samples,), optional
            The true labels. `MaxReject` and `Threshold` need none.
        reject : rule or list of rules, optional
            The model's new rule. By default the current rule is kept.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. A row with weight w counts as w copies of that row. A rule with
            `confidence_level` does not accept weights.
        sampling_rate : float or array-like of shape (n_samples,), optional
            The probability with which each row was selected for labelling, such as 1 for reviewed
            rows and 0.02 for spot checks of accepted rows. It corrects the selection bias, and
            unlike a weight it does not increase the sample size behind the intervals. A guarantee
            needs equal rates.

        Returns
        -------
        self
            This estimator, changed in place.

        Raises
        ------
        ValueError
            If the rows were used to train the model, or look like only accepted or only rejected
            rows, since either would make the rates misleading. Also if the rules conflict, or need
            labels and `y` is missing.

        Warns
        -----
        UnattainableTargetWarning
            If a target can be met only by rejecting every row that it applies to.

        See Also
        --------
        demur.calibrate : Calibrate through a `Pipeline` or a fitted search.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from sklearn.svm import LinearSVC
        >>> X, y = make_blobs(2000, 6, cluster_std=5, random_state=0)
        >>> model = ECOCClassifier(LinearSVC()).fit(X[:1000], y[:1000])
        >>> rule = MaxRisk(0.05, confidence_level=0.95)
        >>> point = model.calibrate(X[1000:], y[1000:], reject=rule).operating_point_
        >>> point.n_rows, point.confidence_level, point.risk < 0.05
        (1000, 0.95, True)
        """
        X = self._predictor_for(X).arrange(X)
        fitted = self._fitted
        reject = self.reject if reject is None else reject
        if not count_rows(X):
            raise ValueError("X has 0 samples, but at least one row is needed")
        weights = RuleList(reject).read_weights(sample_weight, count_rows(X))
        numbers = None
        if y is not None:
            numbers = number_labels(read_labels(y, count_rows(X)), fitted.classes, weights)
        n_threads = as_threads(self.n_threads)
        expect_new_to_frozen_models(self.estimator, X, n_threads)
        self._adopt(calibrated(fitted, reject, X, numbers, weights, sampling_rate, n_threads))
        self.reject = reject
        return self

    def with_reject(self, reject: Reject) -> Self:
        """Return a copy of the fitted model with another rule, without data or retraining.

        The threshold is set from the held-out results that the last `fit` or `calibrate` stored.

        Parameters
        ----------
        reject : rule, list of rules or None
            The new rule. None switches rejection off.

        Returns
        -------
        ECOCClassifier or RejectClassifier
            A fitted copy. This model is not changed.

        Raises
        ------
        ValueError
            If a rule has a `confidence_level` or per-class costs, which need new rows and so
            `calibrate`. Also if the rules conflict, or need labels that the last `calibrate` did
            not have.

        Warns
        -----
        UnattainableTargetWarning
            If a target can be met only by rejecting every row that it applies to.

        Examples
        --------
        >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
        >>> y = [0, 1, 1, 1]
        >>> model = RejectClassifier("precomputed", reject=MaxReject(0.25)).fit(proba, y)
        >>> stricter = model.with_reject(MaxReject(0.5))
        >>> model.operating_point_.reject, stricter.operating_point_.reject
        (0.25, 0.5)
        """
        check_is_fitted(self)
        fitted = self._fitted.with_reject(reject)
        other = copy.copy(self)
        # `set_params` on the copy must not reach into this model's learner or decoder.
        for name in vars(self).keys() & {"estimator", "decoder"}:
            setattr(other, name, clone(getattr(self, name), safe=False))
        other.reject = reject
        other._adopt(fitted)
        return other

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which take effect at the next `fit`.

        Parameters
        ----------
        **params
            The new values by name, including those of a single rule, such as `reject__rate`.

        Returns
        -------
        self
            This estimator.
        """
        own = {
            name.removeprefix("reject__"): params.pop(name)
            for name in [*params]
            if name.startswith("reject__")
        }
        if own:
            rule = params.get("reject", self.reject)
            if rule is None or isinstance(rule, list | tuple):
                raise ValueError(f"reject is {rule}, so it has no {', '.join(own)}; set one rule")
            params["reject"] = replace(rule, **own)
        super().set_params(**params)
        return self

    def predict(self, X: Rows) -> Array:
        """Predict the most probable class of each row, without rejecting any.

        This is the argmax of `predict_proba`. Use `decide` to get the rejections.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            The rows, with the features that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted classes.
        """
        return self._predictor_for(X).predict(X, self.n_threads)

    def predict_proba(self, X: Rows) -> Array:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            The rows, with the features that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        return self._predictor_for(X).probabilities(X, self.n_threads)

    def decision_function(self, X: Rows) -> Array:
        """Compute a score for each class, which is highest for the class that `predict` returns.

        With a decoder, the score is the class's negated loss. Without one, it is the classifier's
        own probability, log-probability or logit.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            The rows, with the features that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            The scores, in the order of `classes_`. For two classes, the second class's score minus
            the first's.
        """
        scores = self._predictor_for(X).class_scores(X, self.n_threads)
        if len(self.classes_) > 2:
            return scores
        with np.errstate(over="ignore"):
            return np.clip(scores[:, 1].astype(float) - scores[:, 0], -_LARGEST, _LARGEST)

    def error_reject_curves(
        self, X: Rows, y: ArrayLike, *, sample_weight: ArrayLike | None = None
    ) -> list[tuple[dict[str, object], ErrorRejectCurve]]:
        """Compute the error-reject curve for each setting that the decoder offers.

        The loss-based decoders offer a setting for each confidence measure and each value of `rho`.
        Other models have one curve.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            Rows that the model was not trained on.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. A row with weight w counts as w copies of that row.

        Returns
        -------
        list of (dict, ErrorRejectCurve)
            Each setting, as in `OperatingPoint.settings`, with its curve. The simplest is first.

        See Also
        --------
        ErrorRejectDisplay.from_estimator : Plot the curves.
        """
        scored = self._scored(X)
        weights = checked_weights(sample_weight, len(scored.rows))
        numbers = number_labels(read_labels(y, len(scored.rows)), self._fitted.classes, weights)
        chosen = self._fitted.operation.chosen
        curves = []
        for number, candidate in enumerate(self._fitted.candidates):
            rejector = candidate.rejector
            if chosen.candidate.rejector.costs is not None:
                recalibration = (
                    chosen.candidate.rejector.recalibration if number == chosen.number else None
                )
                rejector = replace(
                    rejector, costs=chosen.candidate.rejector.costs, recalibration=recalibration
                )
            engine = Engine.for_decoding(candidate.decoding, rejector, candidate.familiarity)
            decided = engine.decide(scored, Request(n_threads=as_threads(self.n_threads)))
            curve = error_reject_curve(
                numbers,
                decided.label,
                decided.confidence,
                sample_weight=weights,
                n_threads=self.n_threads,
            )
            curves.append((dict(candidate.settings), curve))
        return curves

    def explain(self, row: Rows) -> Explanation:
        """Explain why one row is accepted or rejected.

        Parameters
        ----------
        row : array-like, Series, dict, str or DataFrame
            One row, either on its own or as a batch of one.

        Returns
        -------
        Explanation
            The decision and the evidence for it. Print it for a summary in words.

        Examples
        --------
        >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
        >>> y = [0, 1, 1, 1]
        >>> model = RejectClassifier("precomputed", reject=Threshold(0.75)).fit(proba, y)
        >>> print(model.explain([0.4, 0.6]))
        Rejected under Threshold(value=0.75): confidence 0.6 is below the threshold 0.75.
        The prediction is class 1 (probability 0.600), and the runner-up is class 0 (0.400).
        """
        check_is_fitted(self)
        row = one_row(row, self._fitted.features)
        scored = self._scored(row)
        if len(scored.rows) != 1:
            raise ValueError(f"explain takes one row, but got {len(scored.rows)}")
        return explain(
            scored, self._fitted.predictor.decide(row, PLAIN), self._fitted.operation, self.classes_
        )

    def _decide(self, X: Rows, request: Request) -> Decisions:
        if request.n_threads is None and self.n_threads is not None:
            request = request._replace(n_threads=as_threads(self.n_threads))
        return self._predictor_for(X).decide(X, request)

    def _stated(self) -> Promise:
        check_is_fitted(self)
        return self._fitted.promise

    def _class_labels(self) -> Array:
        check_is_fitted(self)
        return self.classes_

    def _scores(self, X: Rows) -> Array:
        """The scores that the decoder reads."""
        X = self._predictor_for(X).arrange(X)
        return self._fitted.scorer.engine.tabulate(X, n_threads=self.n_threads)

    def _scored(self, X: Rows) -> ScoredRows:
        """The scores, and the features if the decoder reads those too."""
        scores = self._scores(X)
        fitted = self._fitted
        cells = as_cells(fitted.predictor.arrange(X)) if fitted.stages.judged_features else None
        return ScoredRows(scores, cells, np.arange(len(scores)))

    def _predictor_for(self, X: Rows) -> Predictor:
        """The predictor, after scikit-learn's checks that the model is fitted and X is named."""
        # Those checks take longer than deciding a row, so they run only when one may fail.
        if "_fitted" not in self.__dict__:
            check_is_fitted(self)
        fitted = self._fitted
        if fitted.features.names is None:
            if type(X) is not np.ndarray and column_names(X) is not None:
                name = type(self).__name__
                message = f"X has feature names, but {name} was fitted without feature names"
                warn(message)
        elif isinstance(X, np.ndarray | list):
            name = type(self).__name__
            message = f"X does not have valid feature names, but {name} was fitted with them"
            warn(message)
        return fitted.predictor

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        members = members_of(self.estimator)
        if members and all(hasattr(member, "__sklearn_tags__") for member in members):
            taken = [asdict(get_tags(member).input_tags) for member in members]
            shared = {name: all(one[name] for one in taken) for name in taken[0]}
            shared["positive_only"] = any(one["positive_only"] for one in taken)
            tags.input_tags = replace(tags.input_tags, **shared)
        return tags

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the routing of metadata from `fit` to the `fit` of `estimator` and to the splitter.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            The routing. `sample_weight` goes to `estimator` unless that has declined it.
        """
        return router(self)
