"""Writing a new plugin package from the files in `template`."""

from vp_keras.scaffold.plugin import new_plugin

__all__ = ["new_plugin"]
