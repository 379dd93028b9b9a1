"""Validation, feature selection and the search under a budget."""
