"""The cube's variables and coordinates, in words."""

from fairmiss.cube.metrics import METRICS

LONG_NAMES = {
    **{name: metric.long_name for name, metric in METRICS.items()},
    "roc_auc": "area under the ROC curve",
    "brier": "Brier score",
    "confusion": "test rows by outcome, where positive means favourable",
    "level_confusion": "test rows of each level, intersection and slice, by outcome",
    "group_roc_auc": "area under the ROC curve within the group",
    "group_calibration": "mean score minus observed favourable share",
    "status": "status of the fit",
    "train_rows": "rows that the model was fitted on",
    "train_accuracy": "accuracy on the rows that the model was fitted on",
    "fit_seconds": "processor seconds spent fitting the model",
    "fit_megabytes": "peak memory of fitting the model, above what was in use before",
}

OTHER_LONG_NAMES = {
    "realised_rate": "share of the eligible training values that were blanked",
    "imputation_rmse": "root mean square error of the filled test values, in training standard deviations",
    "imputation_mean_error": "mean of filled minus true test values, in training standard deviations",
    "imputation_error_rate": "share of the filled test values that are the wrong category",
    "dataset": "dataset",
    "mechanism": "missingness mechanism",
    "scope": "the mechanism's where rules, as JSON",
    "rate": "rate of missingness",
    "imputer": "imputer",
    "model": "model",
    "seed": "seed",
    "trial": "seed of the shuffle that the fold came from",
    "test": "test set",
    "group": "protected group",
    "level": "level of a group column, intersection of such levels, or slice",
    "level_kind": "whether it is a level, an intersection or a slice",
    "column": "column that gets holes",
    "outcome": "outcome of a prediction",
}

DONE, FAILED, PENDING, NOT_APPLICABLE = range(4)
STATUS_MEANINGS = "done failed pending not_applicable"
