"""Fitting the stage that notices rows unlike the training rows."""
