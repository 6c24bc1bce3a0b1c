"""Readers of a file with given contents."""

import pytest

from sengi.reading.table import Dialect, read_table


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, Dialect(**options))

    return read


@pytest.fixture
def target(read):
    return lambda *cells: read("x;y\n" + "".join(f"1;{cell}\n" for cell in cells)).target("y")


@pytest.fixture
def column(read):
    def column(*cells, kind=None, **options):
        table = read("x;y\n" + "".join(f"1;{cell}\n" for cell in cells), **options)
        return table.frame(["y"], kind and {"y": kind})["y"].to_list()

    return column
