"""The training options, the settings of a run, the model specs and the tuned constants."""
