"""Numbers, labels, frames and parameters as users hold them."""
