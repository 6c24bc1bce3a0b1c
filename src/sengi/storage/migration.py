"""Older files brought up to today's format, so that readers know only that one."""

from typing import Any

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
        estimator["early_rows"], estimator["options"]["guess_missing"] = 0, True
        for column in estimator["columns"]:
            if column["kind"] in ("number", "date"):
                (column["code"] if column["kind"] == "number" else column["code"]["days"])["marks"] = []
        for ensemble in estimator["ensembles"]:
            ensemble["fallback"] = None
        if estimator["kind"] == "Regressor":
            estimator.update(line=None, target_marks=[[] for _ in arrays["targets"].T])


def _networks(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The description of each network: the file's own, or an estimator's members."""
    if "estimator" not in document:
        return [document["network"]]
    ensembles = document["estimator"]["ensembles"]
    return [member["network"] for ensemble in ensembles for member in ensemble["members"]]
