"""The estimators' type, for code that must not pay a second to import scikit-learn."""

import sys
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

if TYPE_CHECKING:
    from sengi.tables.classifier import Classifier
    from sengi.tables.regressor import Regressor

TableModel: TypeAlias = "Regressor | Classifier"  # `classifying` tells which, to a type checker too


def is_estimator(model: object) -> TypeGuard[TableModel]:
    """Whether it is one of sengi's, fitted or not. None can exist before their module is imported."""
    module = sys.modules.get("sengi.tables.estimator")
    return module is not None and isinstance(model, module.Estimator)


def has_names(model: object) -> bool:
    """Whether it was fitted to named columns. In scikit-learn's convention, the attribute is else absent."""
    return "feature_names_in_" in vars(model)
