"""Exported models behind TensorFlow Serving's REST API."""
