"""What each built-in model's name means where the label is a number."""

from fairmiss.errors import StudyError, listed
from fairmiss.spec.models import Model

REGRESSORS = {
    "logistic": "sklearn.linear_model.Ridge",
    "tree": "sklearn.tree.DecisionTreeRegressor",
    "forest": "sklearn.ensemble.RandomForestRegressor",
    "boosted_trees": "sklearn.ensemble.HistGradientBoostingRegressor",
    "knn": "sklearn.neighbors.KNeighborsRegressor",
    "svm": "sklearn.svm.SVR",
    "mlp": "sklearn.neural_network.MLPRegressor",
}


def as_regressor(model: Model) -> Model:
    """A model from elsewhere stays as it is."""
    for_classes = [key for key in ("threshold", "mitigator", "ensemble") if getattr(model, key, None)]
    if for_classes:
        raise StudyError(
            f"{listed(for_classes)} needs classes, but the label is a number. Give the dataset a favorable."
        )
    if not model.built_in:
        return model
    if model.use not in REGRESSORS:
        raise StudyError(
            f'"{model.use}" needs classes, but the label is a number. Give the dataset a favorable, or choose from '
            f"{listed(REGRESSORS)} or a regressor's import path."
        )
    return model.model_copy(update={"use": REGRESSORS[model.use]})
