"""Mini-batch training on one large generated graph, with no sampling."""

import argparse

import torch
from torch.nn import functional as F
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from torch_geometric_patchy import PatchyLoader, PatchyNet, PatchySAN


def communities(num_nodes: int) -> Data:
    """Four classes. Edges stay inside a class, and one node's features say little about it."""
    source = torch.arange(num_nodes).repeat(3)
    target = 4 * torch.randint(num_nodes // 4, source.shape) + source % 4
    y = torch.arange(num_nodes) % 4
    x = F.one_hot(y) + 2 * torch.randn(num_nodes, 4)
    return Data(x=x, edge_index=to_undirected(torch.stack([source, target])), y=y)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=200_000)
    args = parser.parse_args()

    torch.manual_seed(0)
    data = PatchySAN(k=10)(communities(args.nodes))
    nodes = torch.randperm(data.num_nodes)
    model = PatchyNet(4, 32, num_layers=2, out_channels=4, pool=None)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    for batch in PatchyLoader(data, num_layers=2, input_nodes=nodes[1000:21000], batch_size=256):
        optimizer.zero_grad()
        out = model(batch.x, batch.edge_index, batch.patches)[: batch.batch_size]
        F.cross_entropy(out, batch.y[: batch.batch_size]).backward()
        optimizer.step()

    model.eval()
    (batch,) = PatchyLoader(data, num_layers=2, input_nodes=nodes[:1000], batch_size=1000)
    predicted = model(batch.x, batch.edge_index, batch.patches).argmax(1)
    print(f"Test accuracy: {(predicted == batch.y)[: batch.batch_size].float().mean():.3f}")
