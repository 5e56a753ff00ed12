"""Splitting rows, and training or adopting learners."""
