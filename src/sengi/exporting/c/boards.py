"""What small processors ask of C: constants that stay in flash, and a refusal where they cannot be right."""

from sengi.exporting.statements.printing import Lines

FLASH = """\
/* An AVR copies constants into its RAM, unless they are marked, and read by special instructions. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define SENGI_FLASH PROGMEM
#define SENGI_READ(kind, cell) SENGI_READ_##kind(&(cell))
#define SENGI_READ_float pgm_read_float
#define SENGI_READ_int8_t (int8_t)pgm_read_byte
#define SENGI_READ_int16_t (int16_t)pgm_read_word
#define SENGI_READ_int32_t (int32_t)pgm_read_dword
#define SENGI_READ_int64_t(at) (int64_t)((uint64_t)pgm_read_dword((const char *)(at) + 4) << 32 | pgm_read_dword(at))
#else
#define SENGI_FLASH
#define SENGI_READ(kind, cell) (cell)
#endif""".splitlines()

TRUE_DOUBLE = """\
#if defined(__DBL_MANT_DIG__) && __DBL_MANT_DIG__ < 53
#error "This model needs a 64-bit double, which this board lacks. Export it with --precision float or int16."
#endif
typedef char this_model_needs_a_64_bit_double[sizeof(double) >= 8 ? 1 : -1];""".splitlines()

_AVR_REACH = (
    60_000  # bytes. Those instructions reach 64 kB, and the vectors and the sketch's own text lie there too.
)


def flash(table_bytes: int) -> Lines:
    """The macros for so many bytes of constants."""
    refusal = [
        "#ifdef __AVR__",
        '#error "This model has more constants than an AVR can read. Fit it with --max-bytes."',
        "#endif",
    ]
    return refusal * (table_bytes > _AVR_REACH) + FLASH
