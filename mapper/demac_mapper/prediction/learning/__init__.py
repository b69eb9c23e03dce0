"""Measuring the data set, and training on it. Only training needs torch and scikit-learn."""
