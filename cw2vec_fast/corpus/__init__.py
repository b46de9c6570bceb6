"""Tokenize a corpus, count its tokens, and encode it as token IDs."""
