"""Compiled loops that several packages share, and the one Numba policy."""
