"""Export the constants of constants.pxd to Python, without loading NumPy or a kernel."""
