"""The report: what a model does on some data, as numbers, figures and one HTML page."""
