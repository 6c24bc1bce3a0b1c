"""How large a table may be."""

from sengi.errors import InputError

MAX_BYTES = 500 * 10**6  # unpacked
MAX_LINE = 4 * 10**6  # characters
MAX_COLUMNS = 10_000
MAX_ROWS = 2 * 10**7
MAX_CELLS = 10**8


def check_bytes(size: float, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_BYTES / 1e6:g} MB, unpacked. Use fewer rows.")


def check_line(length: int, source: str) -> None:
    if length > MAX_LINE:
        raise InputError(
            f"{source} has a line over the limit of {MAX_LINE:,} characters. Put each sample in a row."
        )


def check_shape(rows: int, columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} is over the limit of {MAX_COLUMNS:,} columns. Put each sample in a row.")
    if rows > MAX_ROWS:
        raise InputError(f"{source} is over the limit of {MAX_ROWS:,} rows. Use fewer.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{source} is over the limit of {MAX_CELLS:,} cells. Use fewer rows or columns.")
