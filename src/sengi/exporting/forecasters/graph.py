"""A forecaster as an ONNX graph, with a row for each series."""

import numpy as np
from onnx import ModelProto

from sengi.exporting.forecasters.plan import Plan
from sengi.exporting.forecasters.recording import Row
from sengi.exporting.onnx.tensors import Graph, Tensor, operate


def model(plan: Plan) -> ModelProto:
    graph, tensors = Graph(np.float64), dict[Row, Tensor]()
    zero = (Tensor(graph, "series") < -np.inf).cast()  # which gives a constant the rows of the batch
    shared: dict[tuple[str, bytes], Tensor] = {}

    def constant(values: np.ndarray, dtype: type) -> Tensor:
        if (key := (f"{values.shape}{dtype}", values.tobytes())) not in shared:
            shared[key] = graph.tensor(values, dtype)
        return shared[key]

    def computed(row: Row, *args: Tensor) -> Tensor:
        match row.op:
            case "input":
                return Tensor(graph, row.data)
            case "constant":
                return constant(row.data[None], np.float64)
            case "take":
                return args[0].op("Gather", constant(row.data, np.int64), axis=1)
            case "cumsum":
                return args[0].op("CumSum", graph.tensor(1, np.int64))
            case "fold":
                return (
                    args[0]
                    .op("Reshape", graph.integers(0, -1, row.width))
                    .op("ReduceSum", graph.integers(1), keepdims=0)
                )
            case "join":
                return graph.join(
                    [x if arg.args else x + zero for arg, x in zip(row.args, args, strict=True)]
                )
            case "product":
                columns = args[0].op("Reshape", graph.integers(0, len(row.data), -1))
                matrix = constant(row.data.T, row.data.dtype.type).cast()
                return matrix.op("MatMul", columns).op("Reshape", graph.integers(0, -1))
        return operate(row.op, *args)

    for row in plan.recorded():
        tensors[row] = answer = computed(row, *(tensors[arg] for arg in row.args))
    steps = plan.model.steps
    gives = [
        answer.columns(place * steps, steps).cast(name=name).port(shape=["batch", steps])
        for place, name in enumerate(("point", "lower", "upper"))
    ]
    takes = [Tensor(graph, name).port(shape=["batch", width]) for name, width in plan.inputs.items()]
    return graph.model(
        takes, gives, "\n".join(["A forecaster. Fill a shorter past with NaN in front.", *plan.legend()])
    )
