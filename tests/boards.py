"""Building C for an ATmega328P, a Cortex-M0 and a Cortex-M4, and running it under simavr and QEMU.

A program defines `run()`. It may call `emit(bytes, count)`, and put `start()` and `stop()` around what is timed.
"""

import re
import shutil
import subprocess
from itertools import pairwise
from typing import NamedTuple

_SHARED = """
#include <stdint.h>
void run(void);
void emit(const void *bytes, int count) {
    for (const uint8_t *byte = bytes; count--; byte++) {
        put('@'), put('a' + *byte / 16), put('a' + *byte % 16);
        if (count % 32 == 0) put('\\n');
    }
}
"""
_AVR = f"""
#include <avr/interrupt.h>
#include <avr/sleep.h>
static void put(char letter) {{ loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = letter; }}
{_SHARED}
static volatile uint16_t laps;
static uint32_t cycles;
ISR(TIMER1_OVF_vect) {{ laps++; }}
void start(void) {{ TCCR1B = 1; }}
void stop(void) {{ cli(); cycles = TCNT1 + ((uint32_t)laps << 16); sei(); }}
int main(void) {{
    UCSR0B = 1 << TXEN0, TIMSK1 = 1 << TOIE1;
    sei(); run(); emit(&cycles, 4); cli(); sleep_mode();
}}
"""
_ARM = f"""
#include <string.h>
static void host(int call, const void *argument) {{
    register int r0 __asm__("r0") = call;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}}
static void put(char letter) {{ host(3, &letter); }}
{_SHARED}
void start(void) {{}}
void stop(void) {{ __asm__ volatile("nop"); }}
extern char data_image[], data_start[], data_end[];
void reset(void) {{
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 15 << 20;
#endif
    memcpy(data_start, data_image, data_end - data_start);
    run(), emit("\\0\\0\\0", 4), host(0x18, (void *)0x20026);
}}
static void fault(void) {{ host(0x18, 0); }}
__attribute__((section(".vectors"), used)) static void *const vectors[] = {{(void *)0x20004000, reset, fault, fault}};
"""
_LAYOUT = """
MEMORY { flash : ORIGIN = 0, LENGTH = 256K  ram : ORIGIN = 0x20000000, LENGTH = 16K }
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
    .bss : { *(.bss*) } > ram
    data_image = LOADADDR(.data);
}
"""
DECLARATIONS = """
#include <stdint.h>
#include <string.h>
#ifdef __AVR__
#include <avr/pgmspace.h>
#else
#define PROGMEM
#define memcpy_P memcpy
#endif
void emit(const void *bytes, int count), start(void), stop(void);
"""


class Board(NamedTuple):
    prefix: str
    flags: list
    simulator: list

    @property
    def is_installed(self):
        return bool(shutil.which(f"{self.prefix}gcc") and shutil.which(self.simulator[0]))

    def tool(self, folder, name, *arguments):
        return _output([self.prefix + name, *arguments], folder)

    def compile(self, folder, *arguments):
        """With the optimisation that the Arduino IDE uses."""
        options = ["-std=c99", "-Os", "-ffunction-sections", "-fdata-sections"]
        return self.tool(folder, "gcc", *self.flags, *options, *arguments)

    def link(self, folder, program, *files):
        is_avr = self.prefix == "avr-"
        (folder / "board.c").write_text(_AVR if is_avr else _ARM)
        (folder / "board.ld").write_text(_LAYOUT)
        (folder / "run.c").write_text(DECLARATIONS + program)
        bare = [] if is_avr else ["-nostartfiles", "-Tboard.ld", "--specs=nano.specs"]
        self.compile(folder, *bare, "-Wl,--gc-sections", "board.c", "run.c", *files, "-lm", "-o", "run.elf")

    def run(self, folder, *options):
        """The bytes that the program emitted, and on an AVR the cycles from `start` to `stop`."""
        text = _output([*self.simulator, "run.elf", *options], folder)
        emitted = bytes(16 * (ord(a) - 97) + ord(b) - 97 for a, b in re.findall("@([a-p])([a-p])", text))
        return emitted[:-4], int.from_bytes(emitted[-4:], "little")

    def sizes(self, folder, file="run.elf"):
        """The bytes of flash, and of static RAM."""
        text, data, bss = map(int, self.tool(folder, "size", file).split()[6:9])
        return text + data, data + bss

    def cycles(self, folder):
        """QEMU counts none, so each instruction that it ran is charged as in the Cortex-M0's reference manual."""
        if self.prefix == "avr-":
            return self.run(folder)[1]
        self.run(folder, "-singlestep", "-d", "exec,nochain", "-D", "trace")
        trace = re.findall(r"\[\w+/(\w+)/.*\] (\w*)", (folder / "trace").read_text())
        names = [name for _, name in trace]
        addresses = [int(address, 16) for address, _ in trace[names.index("start") : names.index("stop")]]
        listing = re.findall(r"^ *(\w+):\t.*?\t(.*)", self.tool(folder, "objdump", "-d", "run.elf"), re.M)
        code = {int(address, 16): text for address, text in listing}
        return sum(_cost(code[here], later != here + 2) for here, later in pairwise(addresses))


def _cost(instruction, jumps):
    if instruction.startswith(("push", "pop", "ldm", "stm")):
        return 2 + instruction.partition("{")[2].count(",") + 2 * ("pc" in instruction)
    if instruction.startswith(("ldr", "str")):
        return 2
    return 4 if instruction.startswith("bl\t") else 3 if jumps else 1


def _output(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=60)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout + done.stderr


def _qemu(machine):
    options = ["-display", "none", "-serial", "none", "-monitor", "none", "-semihosting"]
    return ["qemu-system-arm", "-M", machine, *options, "-kernel"]


BOARDS = {
    "atmega328p": Board("avr-", ["-mmcu=atmega328p"], ["simavr", "-m", "atmega328p", "-f", "16000000"]),
    "cortex-m0": Board("arm-none-eabi-", ["-mcpu=cortex-m0", "-mthumb"], _qemu("microbit")),
    "cortex-m4": Board(
        "arm-none-eabi-",
        ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
        _qemu("mps2-an386"),
    ),
}
