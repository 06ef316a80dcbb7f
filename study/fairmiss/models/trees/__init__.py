"""The built-in `tree` and `forest`: the trees of scikit-learn's classes, grown by compiled code."""
