"""The built-in classifiers: scikit-learn's own methods, with their hot loops compiled."""
