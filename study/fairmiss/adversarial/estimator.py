"""The scikit-learn estimator in front of both engines."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from fairmiss.adversarial.forward import compute_logits
from fairmiss.adversarial.layout import find_dense_columns, pack_features, pack_weights, unpack_weights
from fairmiss.adversarial.reference import fitted_aif360, read_weights, require_tensorflow
from fairmiss.adversarial.settings import Settings
from fairmiss.adversarial.training import initial_weights, train
from fairmiss.mitigators.delegating import resample
from fairmiss.mitigators.rows import code_groups, find_groups, require_groups


class AdversarialDebiasing(ClassifierMixin, BaseEstimator):
    """A binary classifier trained so that an adversary cannot tell the group from its output.

    This is the method of Zhang, Lemoine and Mitchell (2018) as AIF360 trains it, with AIF360's parameters. For each
    weight tensor, with g the gradient of the classifier's loss and a that of the adversary's, Adam follows
    `g - (g . a / a . a) a - adversary_loss_weight * a`. Standardise numeric columns first.

    Parameters
    ----------
    adversary_loss_weight : how hard the classifier works against the adversary.
    num_epochs : passes over the shuffled rows.
    batch_size : rows in a step. A last, partial batch is left out, unless it is the only one.
    classifier_num_hidden_units : width of the hidden layer.
    debias : if False, there is no adversary and `sensitive_features` is not needed.
    engine : "numba", or "tensorflow" to train with AIF360's own class. Their random numbers differ.
    random_state : seed of the initial weights, the shuffles and dropout.

    Attributes
    ----------
    classes_ : the two labels.
    weights_ : the fitted weights, a named tuple of arrays.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "adversary_loss_weight": [Interval(Real, 0, None, closed="left")],
        "num_epochs": [Interval(Integral, 1, None, closed="left")],
        "batch_size": [Interval(Integral, 1, None, closed="left")],
        "classifier_num_hidden_units": [Interval(Integral, 1, None, closed="left")],
        "debias": ["boolean"],
        "engine": [StrOptions({"numba", "tensorflow"})],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        adversary_loss_weight: float = 0.1,
        num_epochs: int = 50,
        batch_size: int = 128,
        classifier_num_hidden_units: int = 200,
        debias: bool = True,
        engine: str = "numba",
        random_state: Any = None,
    ) -> None:
        self.adversary_loss_weight = adversary_loss_weight
        self.num_epochs = num_epochs
        self.batch_size = batch_size
        self.classifier_num_hidden_units = classifier_num_hidden_units
        self.debias = debias
        self.engine = engine
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None) -> Self:
        """Train on an array, sparse matrix or DataFrame. `sensitive_features` gives each row's group, one of two.

        `sample_weight` weighs each row in both losses. AIF360's class takes none, so it gets a weighted resample.
        """
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ValueError(f"Only binary classification is supported. y has {len(self.classes_)} class(es).")
        targets = np.column_stack([y == self.classes_[1], self._groups(y, sensitive_features)]).astype(np.float32)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        # Plain types, since Numba would compile afresh for any others.
        settings = Settings(
            epochs=int(self.num_epochs),
            batch_size=int(min(self.batch_size, len(y))),
            units=int(self.classifier_num_hidden_units),
            debias=bool(self.debias),
            adversary_weight=float(self.adversary_loss_weight),
        )
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._is_dense = find_dense_columns(X)
        if self.engine == "tensorflow":
            if sample_weight is not None:
                drawn = resample(sample_weight / sample_weight.mean(), np.random.default_rng(seed))
                X, targets = X[drawn], targets[drawn]
            with fitted_aif360(X, targets, settings, seed) as model:
                self.weights_ = read_weights(model)
        else:
            generator = np.random.default_rng(seed)
            matrix = pack_weights(initial_weights(X.shape[1], settings.units, generator), self._is_dense)
            train(matrix, pack_features(X, self._is_dense), targets, settings, generator, sample_weight)
            self.weights_ = unpack_weights(matrix, self._is_dense, settings.units)
        if not np.isfinite(self.weights_.hidden).all():
            raise FloatingPointError("Training overflowed. Standardise the numeric columns of X.")
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The logit of the second class."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False)
        logits = compute_logits(pack_weights(self.weights_, self._is_dense), pack_features(X, self._is_dense))
        return logits.astype(np.float64)

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        """`sensitive_features` is not needed. It is taken so that every mitigator can be called alike."""
        probability = expit(self.decision_function(X))
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.engine == "tensorflow":
            require_tensorflow()

    def _groups(self, y: np.ndarray, sensitive_features: Any) -> np.ndarray:
        if not self.debias:
            return np.zeros(len(y))
        require_groups(self, sensitive_features, "fit(X, y")
        return code_groups(sensitive_features, find_groups(sensitive_features), len(y))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags
