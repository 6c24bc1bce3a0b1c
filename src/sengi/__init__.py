"""Small neural networks, fitted fast on a CPU.

Each name is imported when it is first used, so a program loads only the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from sengi.classic.neuralnets import gdmtrain as gdmtrain, prop as prop, rmsproptrain as rmsproptrain
    from sengi.classic.nnjs import NeuralNetwork as NeuralNetwork
    from sengi.dynamics.identify import identify as identify
    from sengi.dynamics.model import IdentifiedModel as IdentifiedModel
    from sengi.errors import (
        DivergenceError as DivergenceError,
        ExportError as ExportError,
        FormulaError as FormulaError,
        InputError as InputError,
        ModelFileError as ModelFileError,
        SengiError as SengiError,
        WorkerError as WorkerError,
    )
    from sengi.evolution import tasks as tasks
    from sengi.evolution.evolve import evolve as evolve
    from sengi.evolution.history import EvolveResult as EvolveResult, Generation as Generation
    from sengi.evolution.strategies import (
        CMAES as CMAES,
        Genetic as Genetic,
        OpenAIES as OpenAIES,
        Search as Search,
        Strategy as Strategy,
    )
    from sengi.formats.converting import convert as convert
    from sengi.formats.exporting.export import Exported as Exported, export as export
    from sengi.formats.model_file import load as load, save as save
    from sengi.model.activations import (
        Activation as Activation,
        activation as activation,
        donrelu as donrelu,
        elu as elu,
        exp as exp,
        gelu as gelu,
        ident as ident,
        leaky_relu as leaky_relu,
        logis as logis,
        logissafe as logissafe,
        mish as mish,
        nrelu as nrelu,
        relu as relu,
        selu as selu,
        sigmoid as sigmoid,
        silu as silu,
        sine as sine,
        softmax as softmax,
        softmaxact as softmaxact,
        softplus as softplus,
        srelu as srelu,
        tanh as tanh,
        tanhact as tanhact,
    )
    from sengi.model.losses import huber as huber
    from sengi.network.builders import MLP as MLP, TDMLP as TDMLP
    from sengi.network.narx import NARX as NARX
    from sengi.network.network import Network as Network
    from sengi.network.population import Population as Population
    from sengi.network.stream import Stream as Stream
    from sengi.reading.dialect import Dialect as Dialect
    from sengi.reading.table import read_table as read_table
    from sengi.tables.learning.classifier import Classifier as Classifier
    from sengi.tables.learning.regressor import Regressor as Regressor
    from sengi.training.fit import fit as fit
    from sengi.training.history import Epoch as Epoch, FitResult as FitResult
    from sengi.training.lbfgs import LBFGS as LBFGS
    from sengi.training.marquardt import LevenbergMarquardt as LevenbergMarquardt
    from sengi.training.trainers import (
        Adagrad as Adagrad,
        Adam as Adam,
        Nesterov as Nesterov,
        RMSProp as RMSProp,
        RProp as RProp,
        Trainer as Trainer,
    )
else:  # hidden from type checkers, which would take any misspelt name for one that __getattr__ supplies
    _MODULES = {
        "classic.neuralnets": "gdmtrain prop rmsproptrain",
        "classic.nnjs": "NeuralNetwork",
        "errors": (
            "DivergenceError ExportError FormulaError InputError ModelFileError SengiError WorkerError"
        ),
        "evolution.evolve": "evolve",
        "evolution.history": "EvolveResult Generation",
        "evolution.strategies": "CMAES Genetic OpenAIES Search Strategy",
        "formats.converting": "convert",
        "formats.exporting.export": "Exported export",
        "formats.model_file": "load save",
        "model.activations": (
            "Activation activation donrelu elu exp gelu ident leaky_relu logis logissafe mish nrelu "
            "relu selu sigmoid silu sine softmax softmaxact softplus srelu tanh tanhact"
        ),
        "model.losses": "huber",
        "network.builders": "MLP TDMLP",
        "network.narx": "NARX",
        "network.network": "Network",
        "network.population": "Population",
        "network.stream": "Stream",
        "reading.dialect": "Dialect",
        "reading.table": "read_table",
        "tables.learning.classifier": "Classifier",
        "tables.learning.regressor": "Regressor",
        "training.fit": "fit",
        "training.history": "Epoch FitResult",
        "dynamics.identify": "identify",
        "dynamics.model": "IdentifiedModel",
        "training.lbfgs": "LBFGS",
        "training.marquardt": "LevenbergMarquardt",
        "training.trainers": "Adagrad Adam Nesterov RMSProp RProp Trainer",
    }
    _HOMES = {name: f"sengi.{module}" for module, names in _MODULES.items() for name in names.split()}
    __all__ = sorted([*_HOMES, "tasks"])

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'sengi' has no attribute {name!r}")
        if name == "tasks":
            globals()[name] = import_module("sengi.evolution.tasks")
        else:
            globals()[name] = getattr(import_module(_HOMES[name]), name)
        return globals()[name]

    def __dir__():
        return [*__all__, "__version__"]
