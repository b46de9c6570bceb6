from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint64_t


cdef extern from "simd.h" nogil:
    enum:
        LANES
        REGISTER_INPUTS
        STRIP_VECTORS
        TILE_ROWS
    # Declared as a scalar, so that Cython passes arithmetic on it to the C compiler unchanged.
    ctypedef float floats
    floats load(const float *source)
    floats load_once(const float *source)
    void store(float *target, floats value)
    floats load_values(const char *source, size_t item_size, size_t count)
    void store_values(char *target, size_t item_size, size_t count, floats value)
    floats splat(float value)
    floats sum_each_vector(const floats *values)
    float sum_lanes(floats value)
    floats rsqrt(floats value)
    floats mask_first_lanes(floats value, int32_t count)
    floats sigmoid(floats value)
    floats select_max(floats left, floats right)
    ctypedef int integers
    integers splat_integer(int32_t value)
    integers add_pair_products(integers sums, const int8_t *pairs, const int16_t *factors)
    floats convert_to_floats(integers value)
    ctypedef float floats4
    floats4 load4(const float *source)
    void store4(float *target, floats4 value)
    floats4 splat4(float value)
    floats4 mask_equal(floats4 value, const int32_t *keys, int32_t key)
    floats4 mask_greater_equal(floats4 value, floats4 left, floats4 right)
    bint has_nonzero_lane(floats4 value)
    void prefetch(const void *address)
    void prefetch_for_write(const void *address)
    bint cpu_has_avx2()
    bint cpu_has_avx512()
    int count_trailing_zeros(uint64_t bits)
    int64_t fetch_and_increment(int64_t *counter)
    int64_t load_atomic(const int64_t *value)
