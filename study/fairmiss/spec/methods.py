"""Imputers and models by name. Their classes are given as import paths, so that only workers need load them."""

from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field, field_validator

from fairmiss.errors import StudyError, unknown
from fairmiss.spec.base import Section


class BuiltIn(NamedTuple):
    path: str
    defaults: dict[str, Any] = {}
    #: Whether the model is quicker on a sparse matrix, where most columns are one-hot.
    sparse: bool = False


_ADVERSARIAL = "fairmiss.adversarial.estimator.AdversarialDebiasing"
IMPUTERS = {
    "drop": BuiltIn("fairmiss.imputers.simple.DropImputer"),
    "mean": BuiltIn("fairmiss.imputers.simple.MeanImputer"),
    "median": BuiltIn("fairmiss.imputers.simple.MedianImputer"),
    "indicator": BuiltIn("fairmiss.imputers.simple.IndicatorImputer"),
    "knn": BuiltIn("fairmiss.imputers.knn.KNNImputer"),
    "iterative": BuiltIn("fairmiss.imputers.iterative.IterativeImputer"),
}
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


class Method(Section):
    """`use` is a built-in name or, for a model, an import path or an unfitted estimator."""

    KIND: ClassVar[str]
    BUILT_IN: ClassVar[dict[str, BuiltIn]]

    use: Any
    params: dict[str, Any] = {}

    @property
    def built_in(self) -> BuiltIn | None:
        return self.BUILT_IN.get(self.use) if isinstance(self.use, str) else None

    @property
    def all_params(self) -> dict[str, Any]:
        return (self.built_in.defaults if self.built_in else {}) | self.params

    @field_validator("use")
    @classmethod
    def _is_known(cls, use: Any) -> Any:
        if isinstance(use, type):
            raise StudyError(f"give an estimator, not its class: {use.__name__}().")
        is_own_code = "." in use if isinstance(use, str) else hasattr(use, "get_params")
        if not (str(use) in cls.BUILT_IN or (is_own_code and cls.KIND == "model")):
            other = ' Or give an import path, like "sklearn.naive_bayes.GaussianNB".' * (cls.KIND == "model")
            raise StudyError(unknown(f"built-in {cls.KIND}", str(use), cls.BUILT_IN) + other)
        return use


class Imputer(Method):
    KIND = "imputer"
    BUILT_IN = IMPUTERS


class Model(Method):
    KIND = "model"
    BUILT_IN = MODELS

    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None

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
