# The kernel source, which each kernel_*.pyx compiles for one instruction set.

include "gradient.pxi"
include "replicas.pxi"
include "architectures.pxi"
include "hogwild.pxi"
include "dense_rows.pxi"
include "sparse_product.pxi"
include "context_sums.pxi"
include "adagrad.pxi"
