"""Data-parallel training on one large graph:

    torchrun --nproc_per_node 2 --master_addr 127.0.0.1 examples/distributed.py

The result is the same for any number of processes that divides the batch size.
"""

import argparse
import gc

import torch
import torch.distributed as dist
from large_graph import communities
from torch.nn import functional as F
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DistributedSampler

from torch_geometric_patchy import PatchyLoader, PatchyNet, PatchySAN

BATCH_SIZE = 256

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--nodes", type=int, default=BATCH_SIZE * 100)
parser.add_argument("--out", help="where to save the weights")
args = parser.parse_args()


def train() -> None:
    torch.manual_seed(0)
    data = PatchySAN(k=10)(communities(args.nodes))
    sampler = DistributedSampler(range(data.num_nodes))
    loader = PatchyLoader(
        data, 2, batch_size=BATCH_SIZE // dist.get_world_size(), sampler=sampler, drop_last=True
    )

    # Batch normalization would see only this process's share of each batch.
    model = DistributedDataParallel(PatchyNet(4, 32, 2, 4, pool=None, norm="layer"))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for batch in loader:
        optimizer.zero_grad()
        out = model(batch.x, batch.edge_index, batch.patches)[: batch.batch_size]
        loss = F.cross_entropy(out, batch.y[: batch.batch_size])
        loss.backward()
        optimizer.step()

    if dist.get_rank() == 0:
        print(f"Last loss: {loss.item():.3f}")
        if args.out:
            torch.save(model.module.state_dict(), args.out)


dist.init_process_group("gloo")
train()
# Free the model and let all ranks finish first, or gloo's threads can abort the process at exit.
gc.collect()
dist.barrier()
dist.destroy_process_group()
