"""Out-of-vocabulary (unseen) words: variants of known words, typos, and new words."""
