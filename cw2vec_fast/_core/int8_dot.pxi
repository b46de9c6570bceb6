"""Int8 matrix routines. Rows are interleaved in tiles, so each row uses one SIMD lane."""

from libc.stdint cimport int8_t, int16_t, int32_t
from libc.string cimport memset

from .simd cimport (
    LANES, add_pair_products, convert_to_floats, floats, integers, load, select_max, splat,
    splat_integer, store,
)


cdef enum:
    TILE_ROWS = 64

ROWS_PER_TILE = TILE_ROWS


def compute_products(
    const int8_t[:, :, ::1] codes,
    const float[:, ::1] scales,
    const int16_t[::1] query,
    float[:, ::1] products,
    float[::1] tile_maxima,
):
    """Write each row's scaled dot product with `query`, and the maximum of each tile.

    `codes` is indexed by [tile, column // 2, 2 * row in the tile + column % 2].
    """
    cdef Py_ssize_t tile, pair, group
    cdef integers sums[TILE_ROWS]
    cdef floats maxima, value
    cdef float lanes[TILE_ROWS]
    with nogil:
        for tile in range(codes.shape[0]):
            for group in range(TILE_ROWS // LANES):
                sums[group] = splat_integer(0)
            for pair in range(codes.shape[1]):
                for group in range(TILE_ROWS // LANES):
                    sums[group] = add_pair_products(
                        sums[group], &codes[tile, pair, 2 * LANES * group], &query[2 * pair]
                    )
            maxima = splat(-2)
            for group in range(TILE_ROWS // LANES):
                value = convert_to_floats(sums[group]) * load(&scales[tile, LANES * group])
                store(&products[tile, LANES * group], value)
                maxima = select_max(maxima, value)
            store(lanes, maxima)
            for group in range(1, LANES):
                lanes[0] = max(lanes[0], lanes[group])
            tile_maxima[tile] = lanes[0]


def dequantize_rows(
    const int8_t[:, :, ::1] codes,
    const float[::1] scales,
    const Py_ssize_t[::1] rows,
    float[:, ::1] target,
):
    """Set `target[i]` to `scales[i]` times the codes of row `rows[i]`."""
    cdef Py_ssize_t index, pair, dim = target.shape[1]
    cdef const int8_t *source
    cdef float *row
    cdef float scale
    with nogil:
        for index in range(rows.shape[0]):
            source = &codes[rows[index] // TILE_ROWS, 0, 2 * (rows[index] % TILE_ROWS)]
            row, scale = &target[index, 0], scales[index]
            for pair in range(dim // 2):
                row[2 * pair] = scale * source[2 * TILE_ROWS * pair]
                row[2 * pair + 1] = scale * source[2 * TILE_ROWS * pair + 1]
            if dim % 2:
                row[dim - 1] = scale * source[TILE_ROWS * (dim - 1)]


def sum_squares(const int8_t[:, :, ::1] codes, float[::1] sums):
    """Write the sum of the squared `codes` of each row to `sums`."""
    cdef Py_ssize_t tile, pair, index
    cdef int32_t totals[2 * TILE_ROWS]
    cdef const int8_t *pair_codes
    with nogil:
        for tile in range(codes.shape[0]):
            memset(totals, 0, sizeof(totals))
            for pair in range(codes.shape[1]):
                pair_codes = &codes[tile, pair, 0]
                for index in range(2 * TILE_ROWS):
                    totals[index] += pair_codes[index] * pair_codes[index]
            for index in range(TILE_ROWS):
                sums[TILE_ROWS * tile + index] = totals[2 * index] + totals[2 * index + 1]
