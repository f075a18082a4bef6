"""Link prediction on a generated graph. Split first, so that held-out edges never shape a field."""

import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional as F
from torch_geometric import seed_everything
from torch_geometric.data import Data
from torch_geometric.transforms import RandomLinkSplit
from torch_geometric.utils import stochastic_blockmodel_graph

from torch_geometric_patchy import PatchyNet, PatchySAN

seed_everything(0)
edge_index = stochastic_blockmodel_graph([40] * 10, 0.3 * torch.eye(10) + 0.002)
graph = Data(
    x=torch.eye(10).repeat_interleave(40, 0) + 0.5 * torch.randn(400, 10), edge_index=edge_index
)

# `disjoint_train_ratio` also keeps the training targets out of the training fields.
split = RandomLinkSplit(is_undirected=True, disjoint_train_ratio=0.3)
train, validation, test = map(PatchySAN(k=10), split(graph))

model = PatchyNet(10, 32, num_layers=2, out_channels=16, pool=None, num_hops=2)
optimizer = torch.optim.Adam(model.parameters(), lr=0.005)


def link_scores(data: Data) -> torch.Tensor:
    z = model(data.x, data.edge_index, data.patches)
    source, target = data.edge_label_index
    return (z[source] * z[target]).sum(1)


for _ in range(30):
    optimizer.zero_grad()
    F.binary_cross_entropy_with_logits(link_scores(train), train.edge_label).backward()
    optimizer.step()

model.eval()
for name, data in (("Validation", validation), ("Test", test)):
    print(f"{name} ROC-AUC: {roc_auc_score(data.edge_label, link_scores(data).detach()):.3f}")
