"""Support for batch jobs: checkpoints, stop signals, memory limits and MPI."""
