"""The Python interface: `fit`, `run` and `load`."""
