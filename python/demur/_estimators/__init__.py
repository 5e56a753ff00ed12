"""The two estimators, and reaching them through pipelines."""
