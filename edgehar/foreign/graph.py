"""A compiled model as an ONNX graph."""

import json
from functools import singledispatch

import numpy as np
import onnx
from onnx import TensorProto, helper

from edgehar.backends.onnx.graph import Graph
from edgehar.backends.onnx.stages import confidence_nodes, leaf_sums, stage_nodes
from edgehar.foreign.entries import Fixed, Keys, Margins, floats_of
from edgehar.foreign.layers import Gaussian, Layer, Linear, Rbf, Scaling
from edgehar.foreign.model import CompiledModel
from edgehar.foreign.program import NO_CLASS, Program
from edgehar.foreign.stages import Clamp, KeyedTrees, Votes
from edgehar.ir.classifier import CONFIDENCE_ONE
from edgehar.ir.featurizer import FEATURE_LIMIT
from edgehar.ir.interpreter import Array
from edgehar.ir.tables import INT32_MAX, hull


def real(graph: Graph, values: Array | float) -> str:
    return graph.constant(values, np.float64)


def to_double(graph: Graph, tensor: str) -> str:
    return graph("Cast", tensor, to=TensorProto.DOUBLE)


def held(graph: Graph, rows: str, limit: int) -> str:
    return graph.minimum(graph.maximum(rows, -limit), limit)


@singledispatch
def layer_nodes(layer: Layer, graph: Graph, rows: str) -> str:
    raise NotImplementedError(type(layer))


@layer_nodes.register
def _(layer: Scaling, graph: Graph, rows: str) -> str:
    return graph("Add", graph("Mul", rows, real(graph, layer.gain)), real(graph, layer.bias))


@layer_nodes.register
def _(layer: Linear, graph: Graph, rows: str) -> str:
    return graph("Add", graph("MatMul", rows, real(graph, layer.weights.T)), real(graph, layer.bias))


@layer_nodes.register
def _(layer: Rbf, graph: Graph, rows: str) -> str:
    # Without a tensor of every gap, which thousands of vectors would make huge.
    middle = layer.centres.mean(axis=0)
    near, centres = graph("Sub", rows, real(graph, middle)), layer.centres - middle
    crossed = layer_nodes(Linear(weights=-2 * centres, bias=np.square(centres).sum(axis=1)), graph, near)
    distances = graph("Add", graph("ReduceSum", graph("Mul", near, near), [1]), crossed)
    return graph("Exp", graph("Mul", distances, real(graph, -layer.gamma)))


@layer_nodes.register
def _(layer: Gaussian, graph: Graph, rows: str) -> str:
    gaps = graph("Sub", graph("Unsqueeze", rows, [1]), real(graph, layer.centres))
    terms = graph("Mul", graph("Mul", gaps, gaps), real(graph, layer.weights))
    return graph("Sub", real(graph, layer.bias), graph("ReduceSum", terms, [2], keepdims=0))


@stage_nodes.register
def _(stage: Clamp, graph: Graph, rows: str) -> str:
    return held(graph, rows, stage.limit)


def vote_nodes(graph: Graph, wins: str, pairs: int) -> str:
    weights, bias = Votes.tally(pairs)
    return graph("Add", graph("MatMul", wins, graph.table(weights)), graph.table(bias))


def fixed_nodes(entry: Fixed, graph: Graph, rows: str) -> str:
    scaled = graph("Mul", to_double(graph, rows), real(graph, np.exp2(entry.exponents)))
    bounded = graph("Clip", scaled, real(graph, -(1 << 30)), real(graph, 1 << 30))
    centred = held(
        graph, graph("Sub", graph.to_integer(bounded), graph.table(entry.offsets)), entry.early_limit
    )
    if not entry.shift:
        return centred
    product = graph("Add", graph("Mul", centred, graph.table(entry.multipliers)), 1 << entry.shift >> 1)
    return held(graph, graph.floor_div(product, 1 << entry.shift), entry.limit)


def margin_nodes(entry: Margins, graph: Graph, rows: str) -> str:
    gaps = graph("Mul", graph("Sub", graph("ReduceMax", rows, axes=[1]), rows), real(graph, entry.one))
    bounded = graph("Min", gaps, real(graph, entry.limit))
    whole = graph.to_integer(bounded)
    return graph("Neg", graph("Add", whole, graph.compare("Less", to_double(graph, whole), bounded)))


def tree_nodes(trees: KeyedTrees, entry: Keys, graph: Graph, rows: str) -> str:
    """The runtime's trees compare the floats themselves."""
    slots = graph("Gather", rows, entry.columns, axis=1)
    if entry.has_zeros:
        low, high = (
            graph.constant(floats_of(keys), np.float32) for keys in (entry.zero_low, entry.zero_high)
        )
        is_zero = graph("And", graph("LessOrEqual", low, slots), graph("LessOrEqual", slots, high))
        slots = graph("Where", is_zero, graph.constant(np.nan, np.float32), slots)

    def sums(leaves: Array) -> str:
        part = trees.model_copy(update={"leaves": leaves})
        return leaf_sums(part, graph, slots, floats_of(trees.thresholds), entry.missing_left)

    if hull(trees.ranges([(-INT32_MAX, INT32_MAX)] * len(entry.columns)))[1] <= FEATURE_LIMIT:
        return graph("Add", sums(trees.leaves), graph.table(trees.bias))
    high_part, low_part = np.divmod(trees.leaves, 128)  # each part's sums are exact in float32
    total = graph("Add", graph("Mul", sums(high_part), 128), sums(low_part))
    return graph("Add", total, graph.table(trees.bias))


def score_nodes(program: Program, features: int, graph: Graph, rows: str) -> str:
    entry, ranges = program.entry, program.ranges(features)
    for number, layer in enumerate(program.layers):
        rows = layer_nodes(layer, graph, rows if number else to_double(graph, rows))
    if isinstance(entry, Margins):
        return margin_nodes(entry, graph, rows)
    if isinstance(entry, Keys):
        rows = graph.to_float(rows)
        if program.trees:
            return tree_nodes(program.trees, entry, graph, rows)
        return vote_nodes(graph, graph.compare("Less", graph.constant(0, np.float32), rows), len(ranges[0]))
    rows = fixed_nodes(entry, graph, rows)
    for stage, inputs in zip(program.stages, ranges, strict=False):
        if isinstance(stage, Votes):
            rows = vote_nodes(graph, graph.compare("Less", 0, rows), len(inputs))
        else:
            rows = stage_nodes(stage, graph, rows)
    return rows


def onnx_model(model: CompiledModel, name: str) -> onnx.ModelProto:
    graph, program, features, classes = Graph(), model.program, len(model.features), len(model.classes)
    rows, refused = "features", ""
    if program.finite_only:
        odd = graph("Or", graph("IsNaN", rows), graph("IsInf", rows))
        rows = graph("Where", odd, graph.constant(0, np.float32), rows)
        refused = graph("Less", 0, graph.row_sums(graph.to_integer(odd), features))
    scores = score_nodes(program, features, graph, rows)
    label, confidence = graph.top(scores)[1], confidence_nodes(program.confidence, graph, scores, classes)
    if refused:
        label = graph("Where", refused, NO_CLASS, label)
        scores, confidence = (graph("Where", refused, 0, each) for each in (scores, confidence))
    probabilities = graph("Div", graph.to_float(confidence), graph.constant(CONFIDENCE_ONE, np.float32))
    tensor = helper.make_tensor_value_info
    outputs = [
        (tensor("label", TensorProto.INT64, ["batch"]), graph("Squeeze", label, [1])),
        (tensor("scores", TensorProto.INT64, ["batch", classes]), scores),
        (tensor("probabilities", TensorProto.FLOAT, ["batch", classes]), probabilities),
    ]
    made = graph.model(name, tensor("features", TensorProto.FLOAT, ["batch", features]), outputs)
    helper.set_model_props(made, {"labels": json.dumps(model.labels), "features": json.dumps(model.features)})
    return made
