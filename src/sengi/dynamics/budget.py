"""The best model within `max_bytes`, once the full one is known."""

import math
from copy import copy
from dataclasses import replace

from sengi.checks import count
from sengi.dynamics import narx
from sengi.dynamics.condensing import condensed
from sengi.dynamics.finishing import Findings
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.records import Records
from sengi.dynamics.report import WITHIN, shown
from sengi.dynamics.search import search
from sengi.dynamics.trials import Candidate, Trials
from sengi.network.budget import FLOAT, network_bytes

_EPOCHS = 25


def least_bytes(records: Records) -> int:
    return network_bytes(narx.last_value(records).topology)


def within(full: Findings, budget: float) -> Findings:
    """A second search, in which nothing larger counts. The units of the full model that matter most compete too."""
    trials = copy(full.trials)
    trials.limit_to(budget)
    found = search(trials)
    if found.interrupted:
        raise KeyboardInterrupt
    taught = _taught(trials, full.chosen, budget)
    chosen = taught if taught and trials.charged(taught) < trials.charged(found.chosen) else found.chosen
    return replace(found, chosen=chosen, arx=full.arx)


def _taught(trials: Trials, teacher: Candidate, budget: float) -> Candidate | None:
    if teacher.pattern.states or not teacher.units:
        return None
    spare = max(network_bytes(member.topology) - FLOAT * member.params.size for member in teacher.members)
    largest = int(budget - spare) // FLOAT
    members = [condensed(m, trials.records, 0, largest, one_step=not trials.run) for m in teacher.members]
    if (part := trials.judged(members, teacher.pattern, teacher.run)).error == math.inf:
        return None
    trained = trials.trained(members, teacher.pattern, teacher.run or 0, _EPOCHS)
    return min(part, trained, key=lambda candidate: candidate.error)


def compared(small: IdentifiedModel, full: IdentifiedModel) -> str:
    """The note that gives both held-out errors."""
    assert small.report is not None
    assert full.report is not None
    own, other = (", ".join(map(shown, report.free_run["model"])) for report in (small.report, full.report))
    return (
        f"{WITHIN}{count(small.max_bytes or 0, 'byte')}, the held-out RMSE ({small.report.free_run_title}) is {own}. "
        f"The full model, of {count(full.params.size, 'parameter')}, has {other}."
    )
