"""The layer and `compare` on a GPU."""

import torch

from torch_geometric_patchy import compare

from ..data import tu
from .layer import batch_of, layer_times, leaf
from .roles import role_times
from .timing import show

FOLDS = 4


def gpu() -> None:
    if not torch.cuda.is_available():
        print("\nThere is no GPU, so its section is skipped.")
        return
    rows = [
        {"batch": f"{count:,} of {name}", **layer_times(batch_of(name, count).cuda(), 64)}
        for name in ("NCI1", "COLLAB")
        for count in (128, 4096)
    ]
    show(f"Milliseconds forward and backward, 64 channels, {torch.cuda.get_device_name()}", rows)
    rows = [_role_row(count) for count in (128, 4096)]
    show("RoleConv: milliseconds forward and backward, 64 channels", rows)
    rows = [_comparison(name, epochs) for name, epochs in (("NCI1", 10), ("COLLAB", 3))]
    show(f"Seconds for `compare` to train patchy on {FOLDS} folds", rows)


def _role_row(count: int) -> dict[str, str]:
    batch = batch_of("NCI1", count).cuda()
    x = leaf(batch.num_nodes, 64, device=batch.x.device)
    return {"batch": f"{count:,} of NCI1", **role_times(batch, x, 64)}


def _comparison(name: str, epochs: int) -> dict[str, str]:
    row = {"data set": name, "epochs": str(epochs)}
    options = {"folds": FOLDS, "epochs": epochs, "score_test": False, "progress": False}
    for device, jobs in (("cpu", FOLDS), ("cuda", 1), ("cuda", FOLDS)):
        results = compare(tu(name), ["patchy"], device=device, jobs=jobs, **options)
        row[f"{device}, jobs={jobs}"] = f"{results['seconds']:.0f}"
    return row
