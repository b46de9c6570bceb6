# Constants that the kernel and Python share. `cpdef` exports them from the `constants` module.

cpdef enum:
    BATCH_SIZE = 4  # Consecutive corpus positions per minibatch: the lanes of `floats4` in simd.h.
    NEGATIVE_BUFFER_COUNT = 8  # Negative-sample buffers, which minibatches use round-robin.
    CACHE_LINE_FLOATS = 16  # Input and output rows are padded to a multiple of this.

    # The values of `KernelArguments.architecture`.
    SKIP_GRAM = 0
    CBOW = 1
    CONCATENATION = 2
