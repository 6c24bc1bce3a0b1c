"""What the commands say of a model's size."""

from typing import Any

from sengi.exporting.blueprint import blueprint_of
from sengi.exporting.c.source import float_bytes


def size_of(model: Any) -> int:
    return float_bytes(blueprint_of(model))


def describe_size(model: Any) -> str:
    full = getattr(model, "full_", None)
    beside = f", where the full model's take {size_of(full):,}" if full else ""
    return f"Size: its constants take {size_of(model):,} bytes in a float export{beside}."
