# cython: language_level=3
"""A SIGPROF handler that counts how often the running thread is in a task and holds the GIL."""

from libc.signal cimport SIGPROF, signal


cdef extern from *:
    """static _Thread_local int is_in_task;"""
    int is_in_task
    int PyGILState_Check() nogil

cdef long sample_counts[2]


cdef void record_sample(int _signal_number) noexcept nogil:
    if is_in_task:
        sample_counts[PyGILState_Check()] += 1


def install_handler():
    """Handle SIGPROF. A Python handler would run only later, on the main thread."""
    signal(SIGPROF, record_sample)


def swap_task_flag(int value):
    """Set this thread's flag to `value`, and return its previous value."""
    global is_in_task
    previous_value, is_in_task = is_in_task, value
    return previous_value


def get_sample_counts():
    """Return the numbers of samples in tasks, without and with the GIL."""
    return sample_counts[0], sample_counts[1]
