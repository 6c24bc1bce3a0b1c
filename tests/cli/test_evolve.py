"""`sengi evolve`."""

import json
import os
import sys
from functools import partial
from pathlib import Path

import pytest

import sengi as sg

QUICK = "--generations 2 --population 8"


def test_a_bird_is_saved_with_its_page(sengi):
    status, out, _ = sengi("evolve flappy -o bird.sengi --report run.html")
    assert status == 0
    assert "reached the target" in out
    assert "Saved the model as bird.sengi\nWrote the report to run.html" in out
    assert sg.tasks.Flappy().evaluate(sg.load("bird.sengi"), seed=7, episodes=10) == 20_000
    assert "Champion" in Path("run.html").read_text(encoding="utf-8")


def test_a_gymnasium_id_with_options_and_json(sengi):
    line = f"evolve CartPole-v1 {QUICK} --hidden 3 --hidden 5 --strategy openai_es --episodes 1 --json"
    summary = json.loads(sengi(line).out)
    net = sg.MLP([4, 3, 5, 2], ["tanh", "tanh", "ident"], seed=0)
    expected = sg.evolve(net, "CartPole-v1", "openai_es", generations=2, population=8, episodes=1)
    assert summary == {
        "task": "CartPole-v1",
        "strategy": "openai_es",
        "layers": [4, 3, 5, 2],
        "generations": 2,
        "reason": "generations",
        "fitness": expected.fitness,
        "standard_error": expected.standard_error,
        "episodes": 64,
        "model": "CartPole-v1.sengi",
        "report": None,
    }
    assert json.loads(sengi(line).out)["model"] == "CartPole-v1-2.sengi"


def test_a_checkpoint_is_continued(sengi):
    sengi(f"evolve pendulum {QUICK} --checkpoint run.sengi")
    sengi(
        "evolve pendulum --generations 4 --population 8 --checkpoint run.sengi --resume -o resumed.sengi --workers 2"
    )
    sengi("evolve pendulum --generations 4 --population 8 -o whole.sengi")
    assert Path("resumed.sengi").read_bytes() == Path("whole.sengi").read_bytes()
    assert "seed was 0" in sengi(f"evolve pendulum {QUICK} --checkpoint run.sengi --resume --seed 1").status
    kept = Path("run.sengi").read_bytes()
    assert "Add --resume" in sengi(f"evolve pendulum {QUICK} --checkpoint run.sengi").status
    assert Path("run.sengi").read_bytes() == kept


def test_ctrl_c_saves_the_champion_beside_the_old_model(sengi, monkeypatch):
    def interrupt(record):
        raise KeyboardInterrupt

    monkeypatch.setattr(sg, "evolve", partial(sg.evolve, callbacks=interrupt))
    Path("models").mkdir()
    Path("models/arm.sengi").write_text("old")
    assert sengi(f"evolve pendulum {QUICK} -o models/arm.sengi --report run.html").status == 130
    assert Path("models/arm.sengi").read_text() == "old"
    assert sg.load("models/arm-2.sengi").topology.inputs == 3
    assert not Path("run.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("flapy", "Did you mean 'flappy'"),
        ("cartpole --strategy cma", "Did you mean 'cmaes'"),
        ("cartpole --strategy openai_es --population 5", "must be even"),
        ("cartpole -o same --report same", "would replace the model"),
        ("cartpole -o same --checkpoint same", "a file of their own"),
        ("cartpole --resume", "add --checkpoint"),
        ("cartpole --report no/run.html", "does not exist"),
        ("cartpole --target nan", "target must"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(sengi, arguments, message):
    assert message in sengi(f"evolve {arguments}").status
    assert list(Path().iterdir()) == []


GAME = """
import sengi as sg
from settings import STEPS

def step(x, action, random):
    return x + action[0], x, -abs(x), False

homing = sg.tasks.Simulator(lambda random: (1, 1), step, [(-1, 1)], STEPS, draw=lambda x: sg.shapes.circle(x, 0, 1))
fitness = lambda net: 0
if __name__ == "__main__":
    raise SystemExit("This part is not for the command.")
"""


@pytest.fixture
def game(sengi, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("games").mkdir()
    Path("games/settings.py").write_text("STEPS = 5")
    Path("games/home.py").write_text(GAME)
    yield
    sys.modules.pop("settings", None)


def test_a_task_is_loaded_from_a_file(sengi, game):
    summary = json.loads(sengi(f"evolve games/home.py:homing {QUICK} --memory --report run.html --json").out)
    assert (summary["task"], summary["model"]) == ("home.py", "home.sengi")
    assert sg.load("home.sengi").kind == "RNN"
    assert "function draw(" in Path("run.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("games/home.py", "Try games/home.py:homing"),
        ("games/home.py:fitness", "how many inputs and outputs"),
        ("games/home.py:homing -o games/home.py", "would replace"),
        ("home.py:task", "There is no file home.py"),
        ("broken.py", "broken.py raised ZeroDivisionError, at line 2"),
    ],
)
def test_a_mistake_in_a_file_is_named(sengi, game, arguments, message):
    Path("broken.py").write_text("\n1 / 0")
    assert message in sengi(f"evolve {arguments}").status.replace(os.sep, "/")
