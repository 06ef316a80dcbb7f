"""The built-in `boosted_trees`: the trees of scikit-learn's histogram gradient boosting, grown by compiled code."""
