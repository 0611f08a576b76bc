"""One self-contained page that compares runs."""

from vp_keras.reporting.writing import report

__all__ = ["report"]
