"""GloVe: count word co-occurrences, and fit their logarithms with AdaGrad."""
