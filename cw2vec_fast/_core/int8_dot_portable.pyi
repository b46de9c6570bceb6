import numpy as np
from numpy.typing import NDArray

ROWS_PER_TILE: int
SCALE_BYTES: int

def compute_products(
    codes: NDArray[np.int8],
    scales: NDArray[np.float32],
    query: NDArray[np.int16],
    products: NDArray[np.float32],
    tile_maxima: NDArray[np.float32],
) -> None: ...
def dequantize_rows(
    codes: NDArray[np.int8],
    scales: NDArray[np.float32],
    rows: NDArray[np.intp],
    target: NDArray[np.float32],
) -> None: ...
def sum_squares(codes: NDArray[np.int8], sums: NDArray[np.float32]) -> None: ...
def encode_updates(
    matrix: NDArray[np.float32],
    snapshot: NDArray[np.float32],
    records: NDArray[np.uint8],
    is_changed: NDArray[np.uint8],
    min_magnitude: float,
) -> None: ...
def combine_updates(
    records: NDArray[np.uint8], record_indices: NDArray[np.int64], combined: NDArray[np.uint8]
) -> None: ...
def replace_updates(
    matrix: NDArray[np.float32],
    snapshot: NDArray[np.float32],
    sent: NDArray[np.uint8],
    combined: NDArray[np.uint8],
) -> None: ...
def assign_updates(
    matrix: NDArray[np.float32],
    snapshot: NDArray[np.float32],
    records: NDArray[np.uint8],
    widths: NDArray[np.int64],
    factor: float,
) -> None: ...
