"""The array functions, the records that they return, and the code designs."""
