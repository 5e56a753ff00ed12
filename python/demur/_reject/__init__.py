"""Reject rules, and how each finds its threshold on held-out rows."""
