/* SIMD primitives and CPU feature detection. The compiler's target flags set the vector width. */
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

/* Output rows per tile: their dot products with four inputs fill the SIMD registers. */
#define TILE_ROWS (LANES == 16 ? 4 : 3)
/* SIMD vectors per column strip: four inputs and their gradients fill the SIMD registers. */
#define STRIP_VECTORS (LANES == 16 ? 3 : 2)
/* The inputs whose strip stays in registers. With 16 registers, more would spill a gradient sum. */
#if defined(__x86_64__) && LANES < 16
#define REGISTER_INPUTS 1
#else
#define REGISTER_INPUTS 4
#endif

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (integers){__VA_ARGS__})
#endif

/* Force inlining of Cython's `inline` functions: the SGD step relies on constant folding. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

#define PRIMITIVE static inline __attribute__((always_inline, unused))

PRIMITIVE floats load(const float *source) { floats v; memcpy(&v, source, sizeof v); return v; }
PRIMITIVE void store(float *target, floats v) { memcpy(target, &v, sizeof v); }
PRIMITIVE floats splat(float x) { return x - (floats){0}; }
/* The empty asm keeps the value in a register. Otherwise GCC reloads it for each product. */
#if LANES > 4
PRIMITIVE floats load_once(const float *source) {
    floats v = load(source); __asm__("" : "+v"(v)); return v;
}
#else
#define load_once load
#endif
PRIMITIVE void prefetch(const void *address) { __builtin_prefetch(address, 0); }
PRIMITIVE void prefetch_for_write(const void *address) { __builtin_prefetch(address, 1); }

/* One value for each of the four positions of a minibatch. */
typedef float floats4 __attribute__((vector_size(16)));
typedef int32_t integers4 __attribute__((vector_size(16)));

PRIMITIVE floats4 load4(const float *source) { floats4 v; memcpy(&v, source, sizeof v); return v; }
PRIMITIVE void store4(float *target, floats4 v) { memcpy(target, &v, sizeof v); }
PRIMITIVE floats4 splat4(float x) { return x - (floats4){0}; }
PRIMITIVE floats4 mask_equal(floats4 v, const int32_t *keys, int32_t key) {
    integers4 k; memcpy(&k, keys, sizeof k);
    return (floats4)((integers4)v & (k == key));
}
PRIMITIVE floats4 mask_greater_equal(floats4 v, floats4 a, floats4 b) {
    return (floats4)((integers4)v & (a >= b));
}
PRIMITIVE int has_nonzero_lane(floats4 v) {
    uint64_t h[2]; memcpy(h, &v, sizeof h); return (h[0] | h[1]) != 0;
}

#define PAIRS(k) k, k + 2, LANES + k, LANES + k + 2
#define QUAD(k) k, k + 1, k + 2, k + 3
#if LANES == 16
#define ALTERNATE_LANES(k) PAIRS(k), PAIRS(k + 4), PAIRS(k + 8), PAIRS(k + 12)
#define ALTERNATE_QUADS(k) QUAD(k), QUAD(k + 8), QUAD(k + 16), QUAD(k + 24)
#elif LANES == 8
#define ALTERNATE_LANES(k) PAIRS(k), PAIRS(k + 4)
#define ALTERNATE_QUADS(k) QUAD(k), QUAD(k + 8)
#else
#define ALTERNATE_LANES(k) PAIRS(k)
#define ALTERNATE_QUADS(k) QUAD(k)
#endif

PRIMITIVE floats add_adjacent_lanes(floats a, floats b) {
    return SHUFFLE(a, b, ALTERNATE_LANES(0)) + SHUFFLE(a, b, ALTERNATE_LANES(1));
}
PRIMITIVE floats add_adjacent_quads(floats a, floats b) {
    return SHUFFLE(a, b, ALTERNATE_QUADS(0)) + SHUFFLE(a, b, ALTERNATE_QUADS(4));
}
PRIMITIVE floats reduce_four_vectors(const floats *v) {
    return add_adjacent_lanes(add_adjacent_lanes(v[0], v[1]), add_adjacent_lanes(v[2], v[3]));
}

/* Lane k of the result is the sum of the lanes of v[k]. */
PRIMITIVE floats sum_each_vector(const floats *v) {
#if LANES == 16
    return add_adjacent_quads(
        add_adjacent_quads(reduce_four_vectors(v), reduce_four_vectors(v + 4)),
        add_adjacent_quads(reduce_four_vectors(v + 8), reduce_four_vectors(v + 12)));
#elif LANES == 8
    return add_adjacent_quads(reduce_four_vectors(v), reduce_four_vectors(v + 4));
#else
    return reduce_four_vectors(v);
#endif
}

PRIMITIVE float sum_lanes(floats v) {
    floats4 parts[LANES / 4]; memcpy(parts, &v, sizeof v);
    for (int half = LANES / 8; half; half /= 2)
        for (int part = 0; part < half; part++) parts[part] += parts[part + half];
    return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
}

/* 1 / sqrt(v), with a relative error of at most 4e-4. Infinity gives 0. */
PRIMITIVE floats rsqrt(floats v) {
#if LANES == 16
    return _mm512_rsqrt14_ps(v);
#elif LANES == 8
    return _mm256_rsqrt_ps(v);
#elif defined(__x86_64__)
    return _mm_rsqrt_ps(v);
#elif defined(__aarch64__)
    return 1.0f / (floats)vsqrtq_f32((float32x4_t)v);
#else
    for (int lane = 0; lane < LANES; lane++) v[lane] = 1.0f / __builtin_sqrtf(v[lane]);
    return v;
#endif
}

PRIMITIVE floats select_by_mask(integers mask, floats a, floats b) {
    return (floats)((mask & (integers)a) | (~mask & (integers)b));
}

/* float16 storage. Every AVX2 CPU has the F16C instructions. Where there are none, integer
   arithmetic gives the same results. */
typedef uint16_t halves __attribute__((vector_size(2 * LANES)));
typedef uint32_t bit_patterns __attribute__((vector_size(4 * LANES)));

PRIMITIVE floats convert_from_halves(halves v) {
#if defined(__AVX512F__)
    return _mm512_cvtph_ps((__m256i)v);
#elif LANES == 8
    floats result; __asm__("vcvtph2ps %1, %0" : "=x"(result) : "xm"(v)); return result;
#elif defined(__aarch64__)
    return (floats)vcvt_f32_f16((float16x4_t)v);
#else
    bit_patterns bits = __builtin_convertvector(v, bit_patterns);
    integers magnitude = (integers)(bits & 0x7fff);
    /* Change the exponent's bias from 15 to 127. Infinity and NaN get the maximum exponent. */
    integers normal = ((magnitude << 13) + (112 << 23)) | ((magnitude >= 0x7c00) & 0x7f800000);
    floats subnormal = __builtin_convertvector(magnitude, floats) * 0x1p-24f;
    floats result = select_by_mask(magnitude < 0x400, subnormal, (floats)normal);
    return (floats)((bit_patterns)result | (bits & 0x8000) << 16);
#endif
}

/* Round to the nearest float16, with ties to even. */
PRIMITIVE halves convert_to_halves(floats v) {
#if defined(__AVX512F__)
    return (halves)_mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
#elif LANES == 8
    halves result; __asm__("vcvtps2ph $0, %1, %0" : "=x"(result) : "x"(v)); return result;
#elif defined(__aarch64__)
    return (halves)vcvt_f16_f32((float32x4_t)v);
#else
    integers bits = (integers)v & 0x7fffffff;
    floats magnitude = (floats)bits;
    integers normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    /* Adding 0.5 rounds to a multiple of 2^-24, which is then in the low mantissa bits. */
    integers subnormal = (integers)(magnitude + 0.5f) & 0x7ff;
    integers not_finite = 0x7c00 | ((bits > 0x7f800000) & 0x200);
    floats result = select_by_mask(magnitude < 0x1p-14f, (floats)subnormal, (floats)normal);
    result = select_by_mask(magnitude < 0x1p16f, result, (floats)not_finite);
    return __builtin_convertvector((bit_patterns)result | ((bit_patterns)v >> 16 & 0x8000), halves);
#endif
}

/* Load or store `count` values, at most LANES, whose `item_size` is 2 (float16) or 4 (float32). */
PRIMITIVE floats load_values(const char *source, size_t item_size, size_t count) {
    if (item_size == 2) { halves v = {0}; memcpy(&v, source, 2 * count); return convert_from_halves(v); }
    floats v = {0}; memcpy(&v, source, 4 * count); return v;
}
PRIMITIVE void store_values(char *target, size_t item_size, size_t count, floats v) {
    if (item_size == 2) { halves h = convert_to_halves(v); memcpy(target, &h, 2 * count); }
    else memcpy(target, &v, 4 * count);
}

/* Both return `b` if it is NaN. */
#if LANES == 16
#define select_max _mm512_max_ps
#define select_min _mm512_min_ps
#elif LANES == 8
#define select_max _mm256_max_ps
#define select_min _mm256_min_ps
#elif defined(__x86_64__)
#define select_max _mm_max_ps
#define select_min _mm_min_ps
#else
PRIMITIVE floats select_max(floats a, floats b) { return select_by_mask(a > b, a, b); }
PRIMITIVE floats select_min(floats a, floats b) { return select_by_mask(a < b, a, b); }
#endif
PRIMITIVE integers splat_integer(int32_t x) { return x + (integers){0}; }
PRIMITIVE floats convert_to_floats(integers v) { return __builtin_convertvector(v, floats); }

/* Add to each lane the products of its two bytes with the two factors. */
PRIMITIVE integers add_pair_products(integers sums, const int8_t *bytes, const int16_t *factors) {
#if LANES == 8
    int32_t packed_factors; memcpy(&packed_factors, factors, sizeof packed_factors);
    __m256i pairs = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)bytes));
    return sums + (integers)_mm256_madd_epi16(pairs, _mm256_set1_epi32(packed_factors));
#else
    int16_t __attribute__((vector_size(2 * LANES))) pairs; memcpy(&pairs, bytes, sizeof pairs);
    integers wide = __builtin_convertvector(pairs, integers);
    return sums + (((wide & 0xff) ^ 0x80) - 0x80) * factors[0] + (wide >> 8) * factors[1];
#endif
}

PRIMITIVE floats mask_first_lanes(floats v, int32_t count) {
    integers lanes;
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
    return (floats)((integers)v & (lanes < count));
}

/* 1 / (1 + exp(-x)), with an error of at most 2e-5. NaN propagates.
   Clamping the exponent prevents denormal numbers in the updates. */
PRIMITIVE floats sigmoid(floats x) {
    /* Adding 1.5 * 2^23 rounds a float to an integer, which is then in the low mantissa bits.
       127 is the bias of the exponent. */
    const float rounding_constant = 12582912.0f + 127;
    floats power = select_min(splat(30), select_max(splat(-30), x * -1.44269504f));
    floats rounded = power + rounding_constant;
    floats f = power - (rounded - rounding_constant);
    floats series = 1.0f + f * (0.69314718f + f * (0.24022651f + f * (0.05550411f + f * 0.00961813f)));
    floats power_of_two = (floats)((bit_patterns)rounded << 23);
    return 1.0f / (1.0f + series * power_of_two);
}

#if defined(__x86_64__)
PRIMITIVE int cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
PRIMITIVE int cpu_has_avx512(void) { return cpu_has_avx2() && __builtin_cpu_supports("avx512f"); }
#else
PRIMITIVE int cpu_has_avx2(void) { return 0; }
PRIMITIVE int cpu_has_avx512(void) { return 0; }
#endif

PRIMITIVE int count_trailing_zeros(uint64_t bits) { return __builtin_ctzll(bits); }
PRIMITIVE int64_t fetch_and_increment(int64_t *counter) {
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}
PRIMITIVE int64_t load_atomic(const int64_t *value) {
    return __atomic_load_n(value, __ATOMIC_RELAXED);
}
