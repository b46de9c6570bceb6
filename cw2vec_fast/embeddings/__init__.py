"""Vectors and models: queries, out-of-vocabulary (OOV, or unseen) words, and file formats."""
