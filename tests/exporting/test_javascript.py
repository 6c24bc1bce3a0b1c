"""Exported JavaScript is run under Node, and compared with Python."""

import json
import shutil
import subprocess

import pytest
from export_cases import AWKWARD, NAMES, cases

from sengi.exporting.javascript import module as javascript

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")

# Two streams take turns, and then one of them starts again.
EVERY_MODEL = """
const results = {};
for (const [name, [inputs, measured]] of Object.entries(data)) {
    const model = await import(`./${name}.mjs`);
    if (model.predict) {
        results[name] = [inputs.map((x) => model.predict(x))];
        continue;
    }
    const own = model.stream();
    const both = inputs.map((x, t) => [own.step(x, measured?.[t]), model.step(x, measured?.[t])]);
    model.reset();
    const again = inputs.map((x, t) => model.step(x, measured?.[t]));
    results[name] = [both.map((y) => y[0]), both.map((y) => y[1]), again];
}
return results;
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Runs the body of an async function of `data`, beside every model's module."""
    folder = tmp_path_factory.mktemp("javascript")
    for name, case in cases().items():
        (folder / f"{name}.mjs").write_text(javascript.source(case.blueprint), "ascii")

    def run(body, data=None):
        script = f"console.log(JSON.stringify(await (async (data) => {{{body}}})({json.dumps(data)})));"
        (folder / "main.mjs").write_text(script)
        done = subprocess.run(["node", "main.mjs"], cwd=folder, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="module")
def results(node):
    rows = {
        name: [case.inputs.tolist(), None if case.measured is None else case.measured.tolist()]
        for name, case in cases().items()
    }
    return node(EVERY_MODEL, rows)


@pytest.mark.parametrize("name", NAMES)
def test_it_agrees_with_python_from_the_first_sample_and_after_a_reset(results, name):
    for outputs in results[name]:
        cases()[name].check(outputs, 1e-13 if name in ("precise", "series") else 1e-5)


def test_it_takes_labels_as_text_and_dates_as_dates(node):
    case = cases()["classifier"]
    rows = json.loads(case.table.drop(columns="same").to_json(orient="values", date_format="iso"))
    body = """
        const { predict } = await import("./classifier.mjs");
        return data.map((x) => predict([...x.slice(0, -1), x.at(-1) && new Date(x.at(-1) + "Z")]));
    """
    case.check(node(body, rows))


def test_names_survive_and_cannot_end_a_script(node):
    body = 'const model = await import("./names.mjs"); return [model.inputNames, model.outputNames];'
    assert node(body) == [AWKWARD, AWKWARD]
    for name in ("names", "classifier"):
        text = javascript.source(cases()[name].blueprint)
        assert "</" not in text
        assert "<!--" not in text


def test_bad_input_is_refused_and_leaves_the_stream_as_it_was(node):
    body = """
        const { step, stream } = await import("./identified.mjs");
        const refusal = (args) => { try { step(...args); } catch (error) { return error.message; } };
        return [[[[1, 2]], [NaN], [1, [1, 2]]].map(refusal), step(0.5), stream().step(new Float32Array([0.5]))];
    """
    messages, after, fresh = node(body)
    assert messages == [
        "x has 2 value(s), but this model takes 1.",
        "x[0] is NaN, but it must be a finite number.",
        "measured has 2 value(s), but this model takes 1.",
    ]
    assert after == fresh


def test_text_for_a_missing_cell_is_missing_and_other_text_is_no_number(node):
    body = """
        const { predict, categories } = await import("./classifier.mjs");
        const filled = (cell) => predict(categories.map(() => cell));
        try { filled("2024-01-02"); } catch (error) { return [[null, "NA", " N/A"].map(filled), error.message]; }
    """
    (gap, *marked), message = node(body)
    assert marked == [gap, gap]
    assert "must be a number, a Date or null" in message


def test_more_marks_are_missing_among_numbers(node):
    body = """
        const { predict, categories } = await import("./classifier.mjs");
        return data.map((cell) => predict(categories.map((labels) => (labels ? null : cell))));
    """
    gap, zero, *marked = node(body, [None, "0", "None", " - ", "—", "#WERT!", "#N/V"])
    assert marked == [gap] * 5
    assert zero != gap
