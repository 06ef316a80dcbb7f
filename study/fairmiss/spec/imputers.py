"""The table `[imputer.NAME]`, and the built-in imputers."""

from fairmiss.spec.methods import BuiltIn, Method

IMPUTERS = {
    "drop": BuiltIn("fairmiss.imputers.simple.DropImputer"),
    "mean": BuiltIn("fairmiss.imputers.simple.MeanImputer"),
    "median": BuiltIn("fairmiss.imputers.simple.MedianImputer"),
    "indicator": BuiltIn("fairmiss.imputers.simple.IndicatorImputer"),
    "knn": BuiltIn("fairmiss.imputers.knn.KNNImputer"),
    "iterative": BuiltIn("fairmiss.imputers.iterative.IterativeImputer"),
}


class Imputer(Method):
    KIND = "imputer"
    BUILT_IN = IMPUTERS
    EXAMPLE = "sklearn.impute.SimpleImputer"
