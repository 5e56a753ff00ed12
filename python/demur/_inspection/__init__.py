"""Reports, scorers and plots."""
