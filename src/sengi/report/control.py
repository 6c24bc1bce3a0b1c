"""The page for a controller."""

import numpy as np

from sengi.control.controller import LAWS
from sengi.control.design import Design
from sengi.control.duty import names_of
from sengi.control.loop import ClosedLoop, Episodes
from sengi.network.summary import summarise
from sengi.report import loop_charts
from sengi.report.page import element, folded, paragraphs, table

_HOLDS = 8
_HOW = (
    "Setpoints jump about, loads upset the inputs, the sensors are noisy, and each episode's plant is a little unlike "
    "the model. These figures are from the model, so watch the first runs on the plant itself."
)


def loop_parts(design: Design) -> list[str]:
    controller, rig, laws = design
    report, plant, held = controller.report, rig.duty.plant, rig.duty.held
    assert report is not None
    names, steps = controller.signal_names(report), _HOLDS * rig.hold
    episodes, runs = Episodes.drawn(rig, steps, 1, np.random.default_rng(0)), {}
    for name, law in laws.items():
        loop = ClosedLoop(rig, law, steps, 1)
        loop.play(law.params, episodes)
        seen, inputs = (
            scale.undone(part[..., 0].T).T for scale, part in zip(rig.scaling, loop.last_run(), strict=False)
        )
        runs[LAWS[name]] = np.vstack([seen[len(held) :], inputs])
    return [
        *paragraphs(report.sentences(*names)),
        element("h2", "On fresh episodes"),
        element("p", _HOW),
        table([LAWS[law] for law in report.marks], report.rows(*names)),
        element("h2", "One episode"),
        loop_charts.episode(
            dict(zip(held, seen, strict=False)), runs, [*names_of(plant, "output"), *names[1]]
        ),
        folded("Layers", element("pre", summarise(controller))),
    ]
