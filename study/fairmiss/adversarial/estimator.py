"""The scikit-learn estimator in front of both engines."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from fairmiss.adversarial.forward import compute_logits
from fairmiss.adversarial.layout import find_dense_columns, pack_features, pack_weights, unpack_weights
from fairmiss.adversarial.reference import fitted_aif360, read_weights, require_tensorflow
from fairmiss.adversarial.settings import Settings
from fairmiss.adversarial.training import initial_weights, train
from fairmiss.estimators.constraints import COUNT, NON_NEGATIVE, SEEDED, Constraints
from fairmiss.estimators.delegating import resample
from fairmiss.estimators.grouped import GroupClassifier
from fairmiss.estimators.rows import Rows

BUILT_IN = {
    "adversarial": {
        "class": "AdversarialDebiasing",
        "stage": "in",
        "sparse": True,
        "settings": [{"adversary_loss_weight": [0.1, 0.5, 1.0]}],
    },
    "mlp": {"class": "AdversarialDebiasing", "defaults": {"debias": False}, "sparse": True},
}


class AdversarialDebiasing(GroupClassifier):
    """A binary classifier trained so that an adversary cannot tell the group from its output.

    This is the method of Zhang, Lemoine and Mitchell (2018) as AIF360 trains it, with AIF360's parameters. For each
    weight tensor, with g the gradient of the classifier's loss and a that of the adversary's, Adam follows
    `g - (g . a / a . a) a - adversary_loss_weight * a`. Standardise numeric columns first.

    `sample_weight` weighs each row in both losses. AIF360's class takes none, so it gets a weighted resample.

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

    _parameter_constraints: ClassVar[Constraints] = {
        "adversary_loss_weight": NON_NEGATIVE,
        "num_epochs": COUNT,
        "batch_size": COUNT,
        "classifier_num_hidden_units": COUNT,
        "debias": ["boolean"],
        "engine": [StrOptions({"numba", "tensorflow"})],
        **SEEDED,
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

    def load_code(self) -> None:
        self.set_params(num_epochs=1).fit(np.eye(2), [0, 1], sensitive_features=[0, 1]).predict(np.eye(2))

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        X, y, groups, sample_weight = rows
        targets = np.column_stack([y, groups if self.debias else np.zeros(len(y))]).astype(np.float32)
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

    def decision_function(self, X: Any) -> np.ndarray:
        """The logit of the second class."""
        check_is_fitted(self)
        return self._logits(validate_data(self, X, reset=False, **self._input_checks()))

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        return expit(self._logits(X))

    def _logits(self, X: Any) -> np.ndarray:
        logits = compute_logits(pack_weights(self.weights_, self._is_dense), pack_features(X, self._is_dense))
        return logits.astype(np.float64)

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.engine == "tensorflow":
            require_tensorflow()

    @property
    def _needs_groups_to_fit(self) -> bool:  # type: ignore[override]
        return self.debias

    def _learn_groups(self, sensitive_features: Any, count: int) -> Any:
        return super()._learn_groups(sensitive_features if self.debias else None, count)

    def _input_checks(self) -> dict[str, Any]:
        return super()._input_checks() | {"dtype": np.float32}
