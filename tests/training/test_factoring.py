"""The factored Hessian, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sengi.training.trainers.factoring import Factor


@pytest.mark.parametrize(("size", "fixed"), [(1, 0), (7, 0), (7, 3), (150, 20)])
def test_it_solves_among_the_free_directions_from_the_upper_triangle_alone(size, fixed):
    random = np.random.default_rng(size)
    rows, ridge, vector = (
        random.normal(size=(size + 3, size)),
        random.uniform(0.1, 1, size),
        random.normal(size=size),
    )
    directions = np.linalg.qr(random.normal(size=(size, size)))[0][:fixed]
    free = np.eye(size) - directions.T @ directions
    inverse = np.linalg.inv(free @ rows.T @ rows @ free + np.diag(ridge))
    factor = Factor(directions)
    upper = factor.projected(np.where(np.tri(size, k=-1), np.nan, rows.T @ rows))
    for _ in range(2):
        assert not factor.factorise(upper, ridge - 1e4)
        assert factor.factorise(upper, ridge)
        assert_allclose(factor.solve(vector), free @ inverse @ free @ vector, atol=1e-9)
        assert_allclose(factor.inverse_diagonal(), inverse.diagonal())
