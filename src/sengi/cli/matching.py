"""Finding a model's inputs among the columns of a new file."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from sengi.checks import count
from sengi.cli.common import remark
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.reading.columns.units import conversion, describe_mismatch
from sengi.reading.table import Table
from sengi.tables.columns.encoding import Column
from sengi.tables.kinds import TableModel, has_names


def typed_frame(table: Table, names: Sequence[str], kinds: dict[str, Any]) -> pl.DataFrame:
    """These columns, with text as categories. The reader has judged it, even where it looks like numbers."""
    return table.frame(names, kinds).cast({pl.String: pl.Categorical})


def expected_header(model: "Network | TableModel") -> Sequence[str]:
    """Names that mark a row as the header even if they are numbers, such as wavelengths."""
    if isinstance(model, Network):
        return model.input_names or ()
    numbered = _are_numbered([*(column.name for column in model.columns_), *(model.target_names_ or ())])
    return () if numbered else [column.name for column in model.encoding_.used]


def estimator_inputs(model: TableModel, table: Table) -> pl.DataFrame:
    """The model's columns, each read as it was in training. Those that it left out may be absent."""
    names = [column.name for column in model.columns_]
    if not has_names(model):
        places = dict(zip(names, in_order(table, len(names)), strict=True))
    else:
        used = [column.name for column in model.encoding_.used]
        places = match(table, names, used, model.target_names_ or ())
    if any(column.decimal_comma for column in model.columns_):
        table.assumes_point = False
    given = {column.name: _as_fitted(column, table, places[column.name]) for column in model.encoding_.used}
    absent = pl.repeat(None, len(table), eager=True)
    return pl.DataFrame({name: given.get(name, absent) for name in names})


def _as_fitted(column: Column, table: Table, name: str) -> pl.Series:
    from sengi.tables.frames import hints, in_fitted_unit

    values = table.frame([name], {name: column.kind}, {name: hints(column)}).to_series()
    if column.kind != "number":
        return values.cast(pl.Categorical) if column.kind == "category" else values
    numbers = values.to_numpy()
    converted = in_fitted_unit(column, table.units.get(name, ""), numbers, table.source)
    if converted is not numbers:
        table.notes.append(f"Divided {name!r} by 100, since this model was fitted to shares such as 0.05.")
    return pl.Series(converted, nan_to_null=True)


def refuse_other_units(table: Table, units: Mapping[str, str]) -> None:
    """Refuse a column that is not in the unit that `units` holds for it."""
    for name in filter(table.__contains__, units):
        values, given = table.numbers([name], allow_missing=True), table.units.get(table.find(name), "")
        if conversion(given, units[name], values, largest=0) != 1:
            raise InputError(f"The column {name!r} of {table.source} {describe_mismatch(given, units[name])}")


def network_inputs(network: Network, table: Table, taken: Collection[str] = ()) -> Sequence[str]:
    """The columns that a network reads. One with memory goes by names alone: a log's stamps may be anywhere."""
    names = network.input_names
    if names is None:
        return in_order(table, network.topology.inputs, taken) if network.topology.inputs else ()
    return names if network.warmup else [*match(table, names, names, network.output_names or ()).values()]


def match(
    table: Table, inputs: Sequence[str], needed: Sequence[str], targets: Sequence[str]
) -> dict[str, str]:
    """The file's column for each of the `needed` inputs: by name, or by position if either side has none."""
    everything = [*inputs, *targets]
    numbered = _are_numbered(everything)
    if table.has_header and not numbered:
        places = {name: table.find(name) for name in needed}
        if absent := [name for name in needed if name not in table]:  # `find` took it for a position
            raise InputError(f"There is no column named {absent[0]!r} in {table.source}.")
        return places
    if len(table.names) == len(inputs):
        layout = inputs
    elif numbered and len(table.names) >= len(everything):
        layout = sorted(everything, key=int)
    elif len(table.names) == len(everything):
        layout = everything
        remark([f"{table.source} has no header, so its last column was taken for {targets[-1]!r}."])
    else:
        raise InputError(
            f"{'This model was fitted to a file with' if numbered else f'{table.source} has'} no header, so columns "
            f"go by position: {count(len(inputs), 'input')}, with or without the target. But the file has "
            f"{count(len(table.names), 'column')}."
            + " If its first row holds names, add --header."
            * (not table.has_header and not numbered)
        )
    places = dict(zip(layout, table.names, strict=False))
    return {name: places[name] for name in needed}


def in_order(table: Table, inputs: int, taken: Collection[str] = ()) -> list[str]:
    """All the columns that are not `taken`, for a model that was fitted to arrays and knows no names."""
    names = [name for name in table.names if name not in taken]
    if len(names) != inputs:
        raise InputError(
            f"This model knows no column names, so the file must hold exactly its {inputs} "
            f"inputs in order, but it has {len(names)} columns."
        )
    return names


def _are_numbered(names: Sequence[str]) -> bool:
    """Whether they are those that a file with no header is given."""
    return set(names) == {str(number + 1) for number in range(len(names))}
