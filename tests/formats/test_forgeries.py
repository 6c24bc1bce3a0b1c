"""Whatever stands under a right checksum is refused, or is a model that works."""

import contextlib
import functools
import json

import numpy as np
import pytest
from forging import ARRAY_EDITS, EDITS, MODELS, RUNS, edited, places, seal, sound_contents, use
from hypothesis import given, settings, strategies as st

import sengi as sg
from sengi.exporting.export import program_for
from sengi.exporting.toy_json import toy_json
from sengi.formula import Formula
from sengi.formula.primitives import PRIMITIVES
from sengi.model.activations import Activation

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:An input or output has so large")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("forged") / "model.sengi"


sound = functools.cache(sound_contents)


def forge(kind, path, place, edit):
    """Edit an array, given by name, or a place in the document."""
    document, arrays = sound(kind, path)
    if isinstance(place, str):
        seal(path, document, edited(arrays, [place], edit))
    else:
        seal(path, edited(document, place, edit), arrays)


def forge_anyhow(kind, path, data):
    document, arrays = sound(kind, path)
    place = data.draw(st.sampled_from(sorted(arrays)) | st.sampled_from(list(places(document))))
    edits = ARRAY_EDITS if isinstance(place, str) else EDITS
    forge(kind, path, place, edits.get(data.draw(st.sampled_from([*edits, "deleted"]))))


def use_unless_refused(path):
    try:
        model = sg.load(path)
    except sg.ModelFileError:
        return
    use(model, path)


@pytest.mark.parametrize("kind", MODELS)
@given(data=st.data())
def test_any_edit_of_a_model(kind, path, data):
    forge_anyhow(kind, path, data)
    use_unless_refused(path)


@pytest.mark.parametrize("kind", RUNS)
@settings(max_examples=30)
@given(data=st.data())
def test_any_edit_of_a_checkpoint(kind, path, data):
    forge_anyhow(kind, path, data)
    with contextlib.suppress(sg.SengiError):
        assert len(RUNS[kind](path, 4).history) >= 1


@pytest.mark.parametrize("kind", [*MODELS, *RUNS])
def test_a_file_that_is_only_sealed_again_is_sound(kind, path):
    seal(path, *sound(kind, path))
    assert len(RUNS[kind](path, 4).history) == 4 if kind in RUNS else sg.load(path).summary()


LAYERS = ("network", "topology", "layers")
MEMBER = ("estimator", "ensembles", 0, "members", 0, "network", "topology", "layers")
POWERS = {"inputs": 1, "nodes": [["power", i, 0] for i in range(60)], "outputs": [60]}


def noisy(layer):
    return layer | {"activation": layer["activation"] | {"noisy": True}}


@pytest.mark.parametrize(
    ("kind", "place", "edit", "reason"),
    [
        ("delays", (*LAYERS, 0, "activation", "formula"), lambda _: POWERS, "too long to compile"),
        ("feedback", (*LAYERS, 0, "taps", 0, "lags"), lambda _: [0, 100_000], "remembers 200,001 numbers"),
        ("delays", ("network", "input_names", 0), lambda _: "\ud800", "not valid Unicode"),
        ("delays", ("network", "classes", "type"), lambda _: "(1,f", "plain labels"),
        ("delays", ("network", "classes", "type"), lambda _: "bool", "labels of the type bool"),
        ("delays", ("network", "classes", "values", 0), lambda _: "a" * 5_000_001, "longest label"),
        ("regressor", MEMBER, lambda layers: [*map(noisy, layers)], "too many different activations"),
        ("regressor", ("estimator", "columns", 3, "kind"), lambda _: "\x1b[2J", "not plain text"),
        ("regressor", ("estimator", "options", "trainer", 1), lambda _: {"\x1b": 1}, r"\\x1b"),
        ("regressor", ("estimator", "ensembles", 0, "curve", 0, 1), lambda _: "nan", "A loss must be"),
        ("classifier", ("estimator", "options", "class_weight", "weights"), lambda _: "a", "class's weight"),
        ("Adam", ("run", "best", 1), lambda _: np.nan, "not finite"),
        ("Adam", "run.history", ARRAY_EDITS["long and empty"], "rows of 4 floats"),
        ("LBFGS", "run.state", ARRAY_EDITS["first nan"], "trainer's state"),
        ("LevenbergMarquardt", "run.state", ARRAY_EDITS["first 0"], "trainer's state"),
        ("CMAES", "search.factor", ARRAY_EDITS["all 0"], "singular"),
        ("Genetic", "search.parents", ARRAY_EDITS["as c8"], "real numbers"),
        ("OpenAIES", "search.moments", ARRAY_EDITS["all nan"], "candidates that are not finite"),
        ("OpenAIES", "evolution.history", ARRAY_EDITS["long and empty"], "rows of 4 floats"),
    ],
)
def test_what_would_crash_hang_or_swell_is_refused(kind, place, edit, reason, path):
    forge(kind, path, place, edit)
    with pytest.raises(sg.ModelFileError, match=reason):
        RUNS[kind](path, 4) if kind in RUNS else sg.load(path)


def test_what_could_not_be_loaded_is_not_saved(path):
    network = sg.MLP([1, 1], ["ident"])
    network.input_names = ("\ud800",)
    with pytest.raises(sg.InputError, match="cannot be saved"):
        sg.save(network, path)


TOY = json.loads(toy_json(sg.MLP([2, 2, 1], ["sigmoid"] * 2, seed=0)))
NNJS = {"inodes": 1, "hnodes": 2, "onodes": 1, "lr": 0.1}
NNJS["wih"] = {"rows": 2, "cols": 1, "matrix": [[1], [2]]}
NNJS["who"] = {"rows": 1, "cols": 2, "matrix": [[3, 4]]}


@pytest.mark.parametrize("saved", [TOY, NNJS], ids=["toy", "nnjs"])
@given(data=st.data(), edit=st.sampled_from([*EDITS, "deleted"]))
def test_any_edit_of_a_network_in_json(saved, path, data, edit):
    place = data.draw(st.sampled_from(list(places(saved))))
    path.write_text(json.dumps(edited(saved, place, EDITS.get(edit))))
    use_unless_refused(path)


@st.composite
def graphs(draw):
    """Sound ones that no trace would give, with dead nodes, constant results and extreme constants."""
    nodes = []
    for number, op in enumerate(
        draw(st.lists(st.sampled_from([*PRIMITIVES, *["constant"] * 6]), max_size=8))
    ):
        if op == "constant":
            nodes.append([op, repr(draw(st.sampled_from([0.0, 1.0, -2.0, 0.5]) | st.floats()))])
        else:
            nodes.append([op, *(draw(st.integers(0, number)) for _ in range(PRIMITIVES[op].arity))])
    return Formula.from_json({"inputs": 1, "nodes": nodes, "outputs": [draw(st.integers(0, len(nodes)))]})


@settings(max_examples=60)
@given(formula=graphs())
def test_any_graph_evaluates_differentiates_saves_and_exports(formula, path):
    activation, x = Activation("odd", formula), np.array([-1, 0, 0.5, np.inf])
    assert activation.slope(x).shape == x.shape
    sg.save(sg.MLP([1, 1], [activation]), path)
    loaded = sg.load(path)
    np.testing.assert_array_equal(loaded.topology.layers[0].activation(x), activation(x))
    for suffix in (".c", ".mjs", ".onnx"):
        assert program_for(loaded, path.with_suffix(suffix), "double").files[suffix]


def test_a_forecaster_whose_activation_ignores_its_input_exports_what_it_forecasts(path):
    place = "forecaster", "generals", 0, "topology", "layers", 0, "activation", "formula"
    forge("forecaster", path, place, lambda _: Formula.of(lambda x: 0.5, 1).to_json())
    assert sg.export(sg.load(path), path.with_suffix(".onnx"), check=True).error < 1e-9
