"""Telling a forecaster from other models, without the cost of importing it."""

import sys
from typing import TYPE_CHECKING, TypeGuard

if TYPE_CHECKING:
    from sengi.forecasting.model import Forecaster


def is_forecaster(model: object) -> "TypeGuard[Forecaster]":
    return isinstance(model, getattr(sys.modules.get("sengi.forecasting.model"), "Forecaster", ()))
