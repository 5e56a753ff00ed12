"""Fitted stages and what runs them. Nothing down to here imports scikit-learn."""
