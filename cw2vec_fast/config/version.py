"""The version of the package. Importing it from the package root would be a cycle."""

__version__ = "0.3.0"
