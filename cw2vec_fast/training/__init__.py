"""Training. pipeline.py has the entry point, `train`."""
