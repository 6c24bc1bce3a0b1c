"""Rows that sum up the others."""

import pytest

from sengi.errors import InputError


def test_totals_are_told_from_samples(read):
    def check(*rows):
        table = read("a\n" + "".join(f"{row}\n" for row in rows))
        table.refuse_sums(table.numbers(["a"]))

    with pytest.raises(InputError, match=r"Line 6 .* totals row"):
        check(1, 2, 4, 3, 10)
    check(0, 10, 20, 30)
    check(1, 1, 2, 4, 8, 16)
    check(1, -1, 1, -1, 1, 1)
    assert len(read("kind,a\ntotal,1\naverage,2\ntotal,3\n")) == 3


@pytest.mark.parametrize("label", ["Total", ""])
def test_options_settle_totals(read, label):
    text = f"id,a\np,1\nq,2\nr,4\ns,3\n{label},10\n"
    with pytest.raises(InputError, match=r"Line 6 .*--skip-totals.*--keep-totals"):
        read(text).frame(["a"])
    assert read(text, totals=True).frame(["a"])["a"].to_list() == [1, 2, 4, 3]
    assert read(text, totals=False).frame(["a"])["a"].to_list() == [1, 2, 4, 3, 10]


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("p,x,1 q,x,2 Total:,,3", 4),
        ("p,x,1 Subtotal,,1 q,x,2", 3),
        ("p,x,1 q,x,2 ,Total,3", 4),
        ("p,x,1 q,x,2 Mean,,1.5", 4),
        ("p,x,1 q,x,2 n,,2 Avg,,1.5 SD,,0.7", 4),
        ("p,x,1 q,x,2 Min,,1 Max,,2", 4),
        ("p,x,1 Total,,1 q,x,2 Total,,2", 3),
        ("p,x,1 p_Total,,1 q,x,2 q_Total,,2 Grand_Total,,3", 3),
    ],
)
def test_rows_that_sum_up_are_refused_or_all_skipped(read, rows, line):
    text = "id,kind,a\n" + rows.replace(" ", "\n").replace("_", " ")
    with pytest.raises(InputError, match=f"Line {line} .* totals row"):
        read(text)
    assert read(text, totals=True).frame(["id", "a"]).rows() == [("p", 1), ("q", 2)]


@pytest.mark.parametrize("last", ["Max", "SD", "Total nitrogen"])
def test_a_name_is_no_total(read, last):
    assert len(read(f"id,a\np,1\nq,2\n{last},5\n")) == 3
