"""The units of a new file, beside those that a model was fitted to."""

import numpy as np
import pytest

import sengi as sg
from sengi.cli.matching import estimator_inputs, refuse_other_units


def fitted_to(unit, top):
    X = {"a": [f"{value:.4f}{unit}" for value in np.linspace(top / 20, top, 80)]}
    return sg.Regressor(hidden=[2], epochs=1).fit(X, np.arange(80))


@pytest.mark.parametrize(
    ("unit", "top", "cells", "expected"),
    [
        ("kg", 20, "[kg] 5", 5),
        ("kg", 20, "(Kg) 5", 5),
        ("kg", 20, "5", 5),
        ("kg", 20, "g 5000", "in 'g'.*'kg'"),
        ("kg", 20, "5000g", "in 'g'.*'kg'"),
        ("%", 20, "5%", 5),
        ("%", 20, "15", 15),
        ("%", 20, "0.05", "5% or 0.05%"),
        ("", 0.2, "5%", 0.05),
        ("", 80, "5%", 5),
        ("", 3, "5%", "5 or 0.05"),
    ],
)
def test_another_unit_is_converted_or_refused(read, unit, top, cells, expected):
    model, table = (
        fitted_to(unit, top),
        read("\n".join(["a", *cells.split()]), units=" " in cells, header=True),
    )
    if isinstance(expected, str):
        with pytest.raises(sg.InputError, match=expected):
            estimator_inputs(model, table)
    else:
        assert estimator_inputs(model, table)["a"].to_list() == [expected]


def test_text_in_a_frame_is_compared_too():
    with pytest.raises(sg.InputError, match=r"in 'g'.*'kg'"):
        fitted_to("kg", 20).predict({"a": ["500 g"]})


def test_the_units_of_a_log(read):
    table = read("u,y\n[%],cm\n50,2\n60,3\n")
    refuse_other_units(table, {"u": "percent", "y": "cm", "absent": "s"})
    with pytest.raises(sg.InputError, match=r"'y' .* in 'cm'.*'m'"):
        refuse_other_units(table, {"y": "m"})
