"""Choosing descriptors, as scikit-learn transformers."""
