"""The table `[model.NAME]`, and the built-in models."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from fairmiss.errors import StudyError
from fairmiss.spec.methods import BuiltIn, Method

_ADVERSARIAL = "fairmiss.adversarial.estimator.AdversarialDebiasing"
MODELS = {
    "logistic": BuiltIn("sklearn.linear_model.LogisticRegression", {"max_iter": 1000}, sparse=True),
    "tree": BuiltIn("sklearn.tree.DecisionTreeClassifier"),
    "forest": BuiltIn("sklearn.ensemble.RandomForestClassifier"),
    "boosted_trees": BuiltIn("sklearn.ensemble.HistGradientBoostingClassifier"),
    "knn": BuiltIn("sklearn.neighbors.KNeighborsClassifier"),
    "svm": BuiltIn("sklearn.svm.SVC", sparse=True),
    "adversarial": BuiltIn(_ADVERSARIAL, sparse=True),
    "mlp": BuiltIn(_ADVERSARIAL, {"debias": False}, sparse=True),
}


class Model(Method):
    KIND = "model"
    BUILT_IN = MODELS
    EXAMPLE = "sklearn.naive_bayes.GaussianNB"

    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None

    @property
    def has_own_rule(self) -> bool:
        """Whether its decisions come from `predict`, as an estimator from elsewhere may have a rule of its own."""
        return not (self.built_in or self.threshold)

    @property
    def allows_sparse(self) -> bool:
        return bool(self.built_in and self.built_in.sparse)

    @field_validator("params")
    @classmethod
    def _weigh_classes_by_number(cls, params: dict[str, Any]) -> dict[str, Any]:
        """TOML's keys are always text, but the classes are 0 and 1."""
        weights = params.get("class_weight")
        if not isinstance(weights, dict):
            return params
        if not set(map(str, weights)) <= {"0", "1"}:
            raise StudyError("class_weight's classes are 1 for the favourable label and 0 for the other.")
        return params | {"class_weight": {int(label): weight for label, weight in weights.items()}}
