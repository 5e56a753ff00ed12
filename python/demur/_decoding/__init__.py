"""Fitting decoders to held-out scores."""
