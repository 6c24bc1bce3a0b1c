"""An integer program in the making: its tables, and the functions that it calls."""

import re

import numpy as np

from sengi.checks import Array
from sengi.exporting.integer.curves import Curve, Slope
from sengi.exporting.integer.words import Word
from sengi.exporting.statements.printing import Lines, block, joined, listed

_INLINE = """\
#ifdef __GNUC__
#define SENGI_INLINE static inline __attribute__((always_inline))
#else
#define SENGI_INLINE static inline
#endif"""
_HELPERS = {
    "shifted": """\
/* Whole bytes go first, since an AVR shifts one bit at a time. */
SENGI_INLINE wide shifted(wide sum, uint8_t shift) {
#ifdef __AVR__
    if (shift >= 16) sum >>= 16, shift -= 16;
    if (shift >= 8) sum >>= 8, shift -= 8;
#endif
    return sum >> shift;
}""",
    "limited": """\
SENGI_INLINE wide limited(wide value, wide most) { return value > most ? most : value < -most ? -most : value; }""",
    "dot": """\
/* The weights are scaled so that no sum can overflow. */
SENGI_INLINE wide dot(wide sum, const word *w, const word *v, int terms) {
    const word *end = v + terms;
    do {
#if defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__) && SENGI_BITS == 16
        /* The compiler would call a routine that takes twice as long. */
        word weight;
        __asm__("lpm %A1, Z+ \\n lpm %B1, Z+ \\n"
                "muls %B1, %B4 \\n add %C0, r0 \\n adc %D0, r1 \\n"
                "mul %A1, %A4 \\n add %A0, r0 \\n adc %B0, r1 \\n adc %C0, %3 \\n adc %D0, %3 \\n"
                "mulsu %B1, %A4 \\n sbc %D0, %3 \\n add %B0, r0 \\n adc %C0, r1 \\n adc %D0, %3 \\n"
                "mulsu %B4, %A1 \\n sbc %D0, %3 \\n add %B0, r0 \\n adc %C0, r1 \\n adc %D0, %3 \\n clr r1"
                : "+r"(sum), "=&a"(weight), "+z"(w) : "r"((uint8_t)0), "a"(*v));
#else
        sum += (wide)SENGI_READ(WORD, *w) * *v;
        w++;
#endif
    } while (++v != end);
    return sum;
}""",
}


def narrowing(sums: str, shift: object, top: int) -> str:
    """As `narrowed`, in C."""
    return f"limited(shifted({sums}, {shift}), {top - 1})"


class Text:
    def __init__(self, word: Word) -> None:
        self.word, self.table_bytes = word, 0
        self._tables: list[Lines] = []
        self._curves: dict[Curve, Lines] = {}

    def table(self, name: str, values: Array, bits: int | None = None) -> str:
        """The name of a new one, of words unless it has other `bits`."""
        name, bits = f"{name}{len(self._tables)}", bits or self.word.bits
        head = f"static const int{bits}_t {name}[{values.size}] SENGI_FLASH = {{"
        self._tables.append([head, *listed(map(str, values.ravel().tolist())), "};"])
        self.table_bytes += values.size * bits // 8
        return name

    def looked_up(self, name: str, values: Array, index: str, bits: int | None = None) -> str:
        """`values[index]`: a literal if they are all the same."""
        if (values == values.flat[0]).all():
            return str(values.flat[0])
        return f"SENGI_READ(int{bits or self.word.bits}_t, {self.table(name, values, bits)}[{index}])"

    def curve(self, curve: Curve) -> str:
        """The name of its function."""
        if curve not in self._curves:
            self._curves[curve] = block(f"static word curve{len(self._curves)}(wide x)", *self._steps(curve))
        return f"curve{list(self._curves).index(curve)}"

    def definitions(self, body: Lines) -> list[Lines]:
        """All that must come before `body`."""
        word, code = self.word, joined(body, *self._curves.values())
        types = [
            f"#define SENGI_BITS {word.bits}",
            f"typedef {word.type} word;",
            f"typedef {word.sum_type} wide;",
        ]
        helpers = (text for name, text in _HELPERS.items() if re.search(rf"\b{name}\(", code))
        return [
            types,
            _INLINE.splitlines(),
            *self._tables,
            *(t.replace("WORD", word.type).splitlines() for t in helpers),
            *self._curves.values(),
        ]

    def _steps(self, curve: Curve) -> Lines:
        left, right = (
            _line(slope, start, curve.table[end], curve.top)
            for slope, start, end in ((curve.left, curve.low, 0), (curve.right, curve.high, -1))
        )
        below = f"if (x < {curve.low}) return {left};"
        if len(curve.table) == 1:
            return [below, f"return {right};"]
        table, kind = self.table("curve_table", np.array(curve.table)), self.word.type
        return [
            below,
            f"if (x >= {curve.high}) return {right};",
            f"x -= {curve.low};",
            f"const word *entry = {table} + (int)shifted(x, {curve.bits}), first = SENGI_READ({kind}, entry[0]);",
            f"const wide rise = (wide)SENGI_READ({kind}, entry[1]) - first;",
            f"const word part = (word)(x & {2**curve.bits - 1});",
            f"return (word)(first + shifted(rise * part + {2**curve.bits // 2}, {curve.bits}));",
        ]


def _line(slope: Slope, start: int, value: int, top: int) -> str:
    if not slope.factor:
        return str(value)
    rise = f"shifted((x - {start}) * {slope.factor} + {2**slope.shift // 2}, {slope.shift})"
    return f"(word)limited({value} + {rise}, {top - 1})"
