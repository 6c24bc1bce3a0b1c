"""Dividing by a damped Hessian."""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import address

_NAME_OF = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_POINTER_IN = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def _lapack(name: str) -> Callable[..., None]:
    """One of SciPy's routines, as Cython calls it. Its Python wrapper holds the GIL, which stalls other fits."""
    from scipy import LowLevelCallable
    from scipy.linalg import cython_lapack

    capsule = LowLevelCallable.from_cython(cython_lapack, name).function
    return ctypes.CFUNCTYPE(None)(_POINTER_IN(capsule, _NAME_OF(capsule)))


class Factor:
    """A Cholesky factor, in memory that is used again. Solutions have no part along the orthonormal rows `fixed`."""

    def __init__(self, fixed: Array) -> None:
        from scipy.linalg.blas import dtrsv

        size = fixed.shape[1]
        self._fixed, self._upper, self._substitute = fixed, np.zeros((size, size)), dtrsv
        self._is_upper, self._diagonal = ~np.tri(size, k=-1, dtype=bool), self._upper.reshape(-1)[:: size + 1]
        self._fault, rows = ctypes.c_int(), ctypes.byref(ctypes.c_int(size))
        self._arguments = rows, ctypes.c_void_p(address(self._upper)), rows, ctypes.byref(self._fault)

    def projected(self, upper: Array) -> Array:
        """A symmetric matrix, given by its upper triangle, with no part along the fixed rows."""
        if not len(fixed := self._fixed):
            return upper
        matrix = np.where(self._is_upper, upper, upper.T)
        matrix -= fixed.T @ (fixed @ matrix)
        matrix -= (matrix @ fixed.T) @ fixed
        return matrix

    def factorise(self, upper: Array, ridge: Array) -> bool:
        """Such a matrix plus a diagonal. Says whether rounding has left that positive definite."""
        np.copyto(self._upper, upper, where=self._is_upper)
        self._diagonal += ridge
        _lapack("dpotrf")(b"L", *self._arguments)  # Fortran sees the transpose
        return not self._fault.value

    def solve(self, vector: Array) -> Array:
        halfway = self._substitute(self._upper.T, self._free(vector), lower=True)
        return self._free(self._substitute(self._upper.T, halfway, lower=True, trans=True))

    def inverse_diagonal(self) -> Array:
        """This uses the factor up."""
        _lapack("dtrtri")(b"L", b"N", *self._arguments)
        return np.einsum("ij,ij->i", self._upper, self._upper)

    def _free(self, vector: Array) -> Array:
        return vector - (self._fixed @ vector) @ self._fixed if len(self._fixed) else vector
