from . import tasks as tasks
from .classic.neuralnets import gdmtrain as gdmtrain, prop as prop, rmsproptrain as rmsproptrain
from .classic.nnjs import NeuralNetwork as NeuralNetwork
from .control.controller import Controller as Controller
from .control.design import design_controller as design_controller
from .dynamics.identify import identify as identify
from .dynamics.model import IdentifiedModel as IdentifiedModel
from .errors import (
    DivergenceError as DivergenceError,
    ExportError as ExportError,
    FormulaError as FormulaError,
    InputError as InputError,
    ModelFileError as ModelFileError,
    SengiError as SengiError,
    WorkerError as WorkerError,
)
from .evolution import shapes as shapes
from .evolution.evolve import evolve as evolve
from .evolution.history import EvolveResult as EvolveResult, Generation as Generation
from .evolution.strategies import (
    CMAES as CMAES,
    Genetic as Genetic,
    OpenAIES as OpenAIES,
    Search as Search,
    Strategy as Strategy,
)
from .exporting.export import Exported as Exported, export as export
from .forecasting.forecast import forecast as forecast
from .forecasting.model import Forecast as Forecast, Forecaster as Forecaster
from .formats.converting import convert as convert
from .formats.model_file import load as load, save as save
from .formula.arrays import array as array, lookup as lookup
from .model.activations import (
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
from .model.losses import huber as huber
from .network.builders import MLP as MLP, TDMLP as TDMLP
from .network.narx import NARX as NARX
from .network.network import Network as Network
from .network.population import Population as Population
from .network.rnn import RNN as RNN
from .network.stream import Stream as Stream
from .reading.dialect import Dialect as Dialect
from .reading.table import read_table as read_table
from .tables.classifier import Classifier as Classifier
from .tables.regressor import Regressor as Regressor
from .training.fit import fit as fit
from .training.history import Epoch as Epoch, FitResult as FitResult
from .training.trainers.first_order import (
    Adagrad as Adagrad,
    Adam as Adam,
    Nesterov as Nesterov,
    RMSProp as RMSProp,
    RProp as RProp,
    Trainer as Trainer,
)
from .training.trainers.lbfgs import LBFGS as LBFGS
from .training.trainers.marquardt import LevenbergMarquardt as LevenbergMarquardt

__version__: str
