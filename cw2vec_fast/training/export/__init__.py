"""Convert trained parameters to a `Model`."""
