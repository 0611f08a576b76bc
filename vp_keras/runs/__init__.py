"""Run folders, and the contract of importers, which make them from other programs' weights."""

from vp_keras.runs.importer import Imported, Importer

__all__ = ["Imported", "Importer"]
