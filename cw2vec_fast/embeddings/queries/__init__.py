"""Neighbor, analogy, similarity, axis and change queries, and the search index that they use."""
