"""Older files brought up to today's format, so that readers know only that one."""

from typing import Any

import numpy as np

from sengi.checks import Array

FORMAT = 2


def migrate(document: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Change the contents of a file, in place, into those of format `FORMAT` that mean the same."""
    if document["format"] == 1:
        _from_format_1(document, arrays)
    document["format"] = FORMAT


def _from_format_1(document: dict[str, Any], arrays: dict[str, Array]) -> None:
    for network in _networks(document):
        # Format 1 does not tell weights that were set by hand from trained ones. Neither gained scaling.
        origin = "drawn" if network.pop("fresh") is True else "learned"
        network.update(origin=origin, actions=None, multi_label=False, units={})
        network["topology"]["settling"] = 0
        if findings := network["settings"].get("findings"):
            findings.update(bands=None, sample_time=None)
            if findings["report"]:
                findings["report"].update(by_horizon={}, trusted_steps=None)
    if estimator := document.get("estimator"):
        _estimator_from_format_1(estimator, arrays)


def _estimator_from_format_1(estimator: dict[str, Any], arrays: dict[str, Array]) -> None:
    options = estimator["options"]
    options.update(guess_missing=True, max_bytes=None, activation=options["activation"] or True)
    estimator["early_rows"] = 0
    for column in estimator["columns"]:
        if column["kind"] in ("number", "date"):
            (column["code"] if column["kind"] == "number" else column["code"]["days"])["marks"] = []
        elif column["kind"] == "category":
            column["code"].update(effects=[], own=200)
    for ensemble in estimator["ensembles"]:
        ensemble.update(fallback=None, noise=[] if estimator["kind"] == "Regressor" else None)
    if estimator["kind"] == "Regressor":
        targets, options["nonnegative"] = len(arrays["targets"].T), None
        estimator.update(line=None, target_marks=[[]] * targets, nonnegative=[False] * targets)
        arrays["0.law"] = np.repeat(
            [[0.0], [1.0], [0.0], [0.0]], targets, axis=1
        )  # the same size in every row
        arrays["0.zeros"] = np.zeros(arrays["0.errors"].shape)


def _networks(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The description of each network: the file's own, or an estimator's members."""
    if "estimator" not in document:
        return [document["network"]]
    ensembles = document["estimator"]["ensembles"]
    return [member["network"] for ensemble in ensembles for member in ensemble["members"]]
