"""A classifier's stages as ONNX nodes, on int64 tensors of [batch, values]."""

from collections import defaultdict
from functools import singledispatch

import numpy as np

from edgehar.backends.onnx.graph import Graph
from edgehar.ir.classifier import CONFIDENCE_ONE, Confidence
from edgehar.ir.interpreter import Array
from edgehar.ir.stages import Affine, Curves, Distances, Halves, Kernel, Stage
from edgehar.ir.trees import Trees


@singledispatch
def stage_nodes(stage: Stage, graph: Graph, rows: str) -> str:
    raise NotImplementedError(type(stage))


@stage_nodes.register
def _(stage: Curves, graph: Graph, rows: str) -> str:
    knots, (multipliers, shifts) = stage.knots, stage.slopes()
    value = graph.minimum(graph.maximum(rows, graph.table(knots[:, 0])), graph.table(knots[:, -1]))
    piece = graph("Mul", value, 0)
    for knot in knots.T[1:-1]:
        piece = graph("Add", piece, graph.compare("LessOrEqual", graph.table(knot), value))
    entry = graph("Add", piece, np.arange(len(knots)) * stage.pieces)
    start, multiplier, divisor = (
        graph("Gather", graph.table(table.ravel()), entry)
        for table in (knots[:, :-1], multipliers, 1 << shifts)
    )
    climb = graph("Div", graph("Mul", graph("Sub", value, start), multiplier), divisor)
    return graph("Add", climb, graph("Add", graph("Mul", piece, stage.step), stage.bottom))


@stage_nodes.register
def _(stage: Halves, graph: Graph, rows: str) -> str:
    sides = (graph("Unsqueeze", side(rows, 0), [2]) for side in (graph.minimum, graph.maximum))
    return graph("Flatten", graph("Concat", *sides, axis=2), axis=1)


@stage_nodes.register
def _(stage: Affine, graph: Graph, rows: str) -> str:
    sums = graph("Add", graph("MatMul", rows, graph.table(stage.weights.T)), graph.table(stage.bias))
    return graph.floor_div(sums, 1 << stage.shift) if stage.shift else sums


@stage_nodes.register
def _(stage: Kernel, graph: Graph, rows: str) -> str:
    own = graph.row_sums(graph("Mul", rows, rows), stage.centres.shape[1])
    crossed = graph("Mul", graph("MatMul", rows, graph.table(stage.centres.T)), -2)
    distances = graph("Add", graph("Add", own, crossed), graph.table(np.square(stage.centres).sum(axis=1)))
    return graph.call(stage.nearness(), distances)


@stage_nodes.register
def _(stage: Distances, graph: Graph, rows: str) -> str:
    gaps = graph("Sub", graph("Unsqueeze", rows, [1]), graph.table(stage.centres))
    terms = graph("Mul", graph("Mul", gaps, gaps), graph.table(stage.weights))
    sums = graph("Squeeze", graph.row_sums(terms, stage.centres.shape[1]), [2])
    return graph("Sub", graph.table(stage.bias), graph("Div", sums, 1 << stage.shift))


@stage_nodes.register
def _(stage: Trees, graph: Graph, rows: str) -> str:
    return graph(
        "Add", leaf_sums(stage, graph, graph.to_float(rows), stage.thresholds), graph.table(stage.bias)
    )


def leaf_sums(
    stage: Trees, graph: Graph, floats: str, thresholds: Array, nan_left: Array | None = None
) -> str:
    """A regressor with whole leaves, which is exact in float32 while its sums keep within 24 bits.

    `nan_left` says for each input whether NaN goes left.
    """
    columns: dict[str, list[object]] = defaultdict(list)

    def add(prefix: str, **values: object) -> None:
        for key, value in values.items():
            columns[f"{prefix}_{key}"].append(value)

    for number, tree in enumerate(stage.linked()):
        count = len(tree.left)
        splits = zip(stage.inputs[tree.nodes], thresholds[tree.nodes], tree.left, tree.right, strict=True)
        for node, (column, threshold, *children) in enumerate(splits):
            left, right = (int(child if child >= 0 else count + ~child) for child in children)
            add("nodes", treeids=number, nodeids=node, modes="BRANCH_LEQ", featureids=int(column))
            add("nodes", values=float(threshold), truenodeids=left, falsenodeids=right)
        for node, leaf in enumerate(stage.leaves[tree.leaves].tolist(), count):
            add("nodes", treeids=number, nodeids=node, modes="LEAF", featureids=0)
            add("nodes", values=0.0, truenodeids=0, falsenodeids=0)
            for output, value in enumerate(leaf, tree.output):
                add("target", treeids=number, nodeids=node, ids=output, weights=float(value))
    if nan_left is not None:
        columns["nodes_missing_value_tracks_true"] = nan_left[np.array(columns["nodes_featureids"])].tolist()
    sums = graph("TreeEnsembleRegressor", floats, domain="ai.onnx.ml", n_targets=len(stage.bias), **columns)
    return graph.to_integer(sums)


def confidence_nodes(rule: Confidence, graph: Graph, scores: str, classes: int) -> str:
    given = graph("Sub", graph.top(scores)[0], scores) if rule.rule == "softmax" else scores
    shares = graph.call(rule.share(), given)
    total = graph.maximum(graph.row_sums(shares, classes), 1)
    return graph.minimum(graph("Div", graph("Mul", shares, CONFIDENCE_ONE), total), CONFIDENCE_ONE - 1)
