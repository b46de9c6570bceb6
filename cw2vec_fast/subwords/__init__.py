"""Map words to the embedding rows of their subword features."""
