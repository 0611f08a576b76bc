"""The checks that every model passes, for the tests of plugins. They do not need pytest."""

from vp_keras.testing.conformance import CHECKS, ChecksFailed, check_model

__all__ = ["CHECKS", "ChecksFailed", "check_model"]
