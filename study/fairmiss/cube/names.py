"""The cube's variables and coordinates, in words."""

LONG_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1 score",
    "roc_auc": "area under the ROC curve",
    "brier": "Brier score",
    "selection_rate": "selection rate",
    "statistical_parity_difference": "statistical parity difference",
    "disparate_impact": "disparate impact",
    "equal_opportunity_difference": "equal opportunity difference",
    "false_positive_rate_difference": "false positive rate difference",
    "average_odds_difference": "average odds difference",
    "equalized_odds_difference": "equalized odds difference",
    "predictive_parity_difference": "predictive parity difference",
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
