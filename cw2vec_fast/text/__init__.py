"""Search and scan raw text with a model."""
