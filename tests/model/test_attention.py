import os
import subprocess
import sys

import pytest
import torch
from torch_geometric.nn import HGTConv

from nesydrop.cohorts.graph import NODE_TYPES, RELATIONS, edge_types
from nesydrop.model import attention
from nesydrop.model.attention import Adjacency, DenseHGTConv

METADATA = (list(NODE_TYPES), edge_types(RELATIONS))
SIZES = {"student": 23, "resource": 9, "assessment": 4}


def random_graph(sizes=SIZES, empty=(), density=0.3):
    """Node 0 of each type is isolated."""
    torch.manual_seed(0)
    states = {kind: torch.randn(size, 16, dtype=torch.float64) for kind, size in sizes.items()}
    edges = {}
    for source, name, target in METADATA[1]:
        present = torch.rand(sizes[source], sizes[target]) < density * (
            name.removeprefix("rev_") not in empty
        )
        present[:1] = present[:, :1] = False
        edges[source, name, target] = present.nonzero().T
    return states, edges


def twin_layers():
    stock, dense = (kind(16, 16, METADATA, heads=4).double() for kind in (HGTConv, DenseHGTConv))
    for parameter in stock.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    dense.load_state_dict(stock.state_dict())
    return stock, dense


def outputs_and_gradients(layer, states, edges):
    inputs = {kind: x.clone().requires_grad_() for kind, x in states.items()}
    outputs = layer(inputs, edges)
    loss = sum(out.sin().sum() for out in outputs.values())
    leaves = inputs | dict(layer.named_parameters())
    gradients = torch.autograd.grad(loss, list(leaves.values()), materialize_grads=True)
    return outputs, dict(zip(leaves, gradients, strict=True))


def assert_equals_stock(states, edges):
    stock, dense = twin_layers()
    torch.testing.assert_close(
        outputs_and_gradients(dense, states, edges), outputs_and_gradients(stock, states, edges)
    )


@pytest.mark.parametrize(
    "empty", [(), ("co_accessed",), ("missed",), ("accessed", "submitted", "missed"), RELATIONS]
)
def test_equals_stock_with_isolated_nodes_and_empty_relations(empty):
    assert_equals_stock(*random_graph(empty=empty))


def test_equals_stock_when_worked_in_blocks(monkeypatch):
    monkeypatch.setattr(attention, "BLOCK_CELLS", 50)
    assert_equals_stock(*random_graph())


def test_equals_stock_when_a_relation_is_too_sparse_for_a_mask():
    states, edges = random_graph({"student": 200, "resource": 150, "assessment": 4})
    for relation in edge_types(("accessed",)):
        edges[relation] = edges[relation][:, ::60]
    _, sparse = Adjacency({kind: len(x) for kind, x in states.items()}, edges).into("student")
    assert ("resource", "rev_accessed", "student") in sparse.relations
    assert_equals_stock(states, edges)


def test_an_edge_of_weight_three_counts_as_three_edges():
    states, edges = random_graph()
    stock, dense = twin_layers()
    weights = {relation: torch.randint(1, 4, index.shape[1:]) for relation, index in edges.items()}
    repeated = {
        relation: index.repeat_interleave(weights[relation], dim=1) for relation, index in edges.items()
    }
    weighted = Adjacency(SIZES, edges, {relation: weight.double() for relation, weight in weights.items()})
    torch.testing.assert_close(dense(states, weighted), stock(states, repeated))


def test_making_a_layer_leaves_no_temporary_file(tmp_path):
    program = f"from nesydrop.model.attention import DenseHGTConv; DenseHGTConv(4, 4, {METADATA})"
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert list(tmp_path.glob("*.py")) == []
