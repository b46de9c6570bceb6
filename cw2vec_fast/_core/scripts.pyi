import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Int64Array

def classify_words(code_points: NDArray[np.uint32], lengths: Int64Array) -> NDArray[np.uint8]: ...
