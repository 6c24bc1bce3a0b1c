"""The functions that exported C brings with it.

In float they have no branches, and all but `log1p` call nothing, so a compiler can vectorise a loop over them.
They are within 4 units in the last place, and keep NaN. avr-libc has no `expm1f`, `log1pf` or `erff`.
With no floating-point unit, each operation is a call, so they take the shortest way instead.
"""

INLINE = """\
#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define SENGI_INLINE static inline __attribute__((always_inline))
#else
#define SENGI_INLINE static inline
#endif
#if defined(__AVR__) || defined(__SOFTFP__) || (defined(__riscv) && !defined(__riscv_flen))
#define SENGI_NO_FPU 1
#else
#define SENGI_NO_FPU 0
#endif"""

# GCC, Clang and MSVC take back -ffast-math for one file. On some targets Clang heeds only its own pragma.
STRICT = """\
/* Whatever the flags, sums keep their order and infinities their meaning. */
#if defined(__clang__) && __clang_major__ >= 12
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpragmas"
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wnan-infinity-disabled"
#pragma float_control(precise, on, push)
#pragma clang fp reassociate(off)
#define SENGI_RESTORE _Pragma("float_control(pop)") _Pragma("clang diagnostic pop")
#elif defined(_MSC_VER)
#pragma float_control(precise, on, push)
#define SENGI_RESTORE __pragma(float_control(pop))
#elif defined(__GNUC__) && !defined(__clang__) && (__FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__))
#pragma GCC push_options
#pragma GCC optimize("no-fast-math")
#define SENGI_RESTORE _Pragma("GCC pop_options")
#else
#define SENGI_RESTORE
#endif"""
RESTORE = "SENGI_RESTORE\n#undef SENGI_RESTORE"

# By the type of the arguments.
IS_KNOWN = {
    "float": """
        /* Not NaN. It reads the bits, since a compiler may be told that there is no such thing. */
        SENGI_INLINE int is_known(const float *cell) {
            uint32_t bits;
            memcpy(&bits, cell, sizeof bits);
            return bits << 1 <= 0xff000000u;
        }""",
    "double": """
        /* Not NaN. It reads the bits, since a compiler may be told that there is no such thing. */
        SENGI_INLINE int is_known(const double *cell) {
            uint64_t bits = 0;
            memcpy(&bits, cell, sizeof *cell);
            if (sizeof *cell < sizeof bits) return (uint32_t)(bits << 1) <= 0xff000000u; /* as on AVR */
            return bits << 1 <= 0xffe0000000000000u;
        }""",
}

FLOAT = {
    "plus_product": """
        SENGI_INLINE float plus_product(float total, float a, float b) {
        #ifdef __AVR__
            return fma(a, b, total); /* which rounds and unpacks once, not twice */
        #else
            return total + a * b;
        #endif
        }""",
    "pick": """
        /* test ? a : b. A compiler would make a branch of that, and then not vectorise. */
        SENGI_INLINE float pick(int test, float a, float b) {
            const uint32_t mask = 0 - (uint32_t)test;
            uint32_t first, second;
            if (SENGI_NO_FPU) return test ? a : b;
            memcpy(&first, &a, sizeof a);
            memcpy(&second, &b, sizeof b);
            first = (first & mask) | (second & ~mask);
            memcpy(&a, &first, sizeof a);
            return a;
        }""",
    "two_to": """
        SENGI_INLINE float two_to(int32_t n) {
            const uint32_t bits = (uint32_t)(n + 127) << 23;
            float power;
            memcpy(&power, &bits, sizeof power);
            return power;
        }""",
    "reduced_expm1": """
        /* exp(x - n log 2) - 1, where n is the whole number nearest to x / log 2. */
        SENGI_INLINE float reduced_expm1(float x, int32_t n) {
            const float r = x - (float)n * 0.693359375f + (float)n * 2.12194440e-4f, r2 = r * r;
            const float high = 1.0f / 24 + r * (1.0f / 120) + r2 * (1.0f / 720 + r * (1.0f / 5040));
            return r + r2 * (0.5f + r * (1.0f / 6) + r2 * high);
        }""",
    "inline_exp": """
        SENGI_INLINE float inline_exp(float x) {
        #ifdef __AVR__
            return exp(x);
        #else
            const float held = pick(x < 89.0f, pick(x > -110.0f, x, -110.0f), 89.0f);
            const int32_t n = (int32_t)(held * 1.44269504f + 160.5f) - 160;
            return pick(x == x, (1.0f + reduced_expm1(held, n)) * two_to(n / 2) * two_to(n - n / 2), x);
        #endif
        }""",
    "inline_expm1": """
        SENGI_INLINE float inline_expm1(float x) {
            return pick(fabsf(x) < 0.34f, reduced_expm1(x, 0), inline_exp(x) - 1.0f);
        }""",
    "inline_log1p": """
        /* The quotient makes up for what the sum lost to rounding (Goldberg 1991). */
        SENGI_INLINE float inline_log1p(float x) {
            const float sum = 1.0f + x;
            return pick(sum == 1.0f, x, logf(sum) * pick(x < 1e8f, x / (sum - 1.0f), 1.0f));
        }""",
    "inline_erf": """
        /* Taylor's series up to 1, and beyond it formula 7.1.26 of Abramowitz and Stegun. */
        SENGI_INLINE float inline_erf(float x) {
            const float s = x * x, t = 1.0f / (1.0f + 0.3275911f * fabsf(x));
            const float last = 1.0f / 9360 - s * (1.0f / 75600 - s * (1.0f / 685440 - s * (1.0f / 6894720)));
            const float middle = 1.0f / 42 - s * (1.0f / 216 - s * (1.0f / 1320 - s * last));
            const float small = 1.12837917f * x * (1.0f - s * (1.0f / 3 - s * (0.1f - s * middle)));
            const float high = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
            const float tail = t * (0.254829592f + t * (-0.284496736f + t * high)) * inline_exp(-s);
            return pick(s < 1.0f, small, copysignf(1.0f - tail, x));
        }""",
    "inline_tanh": """
        SENGI_INLINE float inline_tanh(float x) {
        #ifdef __AVR__
            if (!(fabsf(x) < 0.25f)) return 1.0f - 2.0f / (exp(x + x) + 1.0f);
            const float s = x * x;
            return x * fma(s, fma(s, fma(s, -17.0f / 315, 2.0f / 15), -1.0f / 3), 1.0f);
        #else
            const float twice = 2.0f * pick(fabsf(x) < 10.0f, fabsf(x), 10.0f);
            const int32_t n = (int32_t)(twice * 1.44269504f + 0.5f);
            const float rise = two_to(n) * reduced_expm1(twice, n) + (two_to(n) - 1.0f);
            return pick(x == x, copysignf(rise / (rise + 2.0f), x), x);
        #endif
        }""",
}

DOUBLE = {"pick": "SENGI_INLINE double pick(int test, double a, double b) { return test ? a : b; }"}
