import argparse
import platform

import torch

from . import datasets, gpu, layer, roles, shapes, startup, training

SECTIONS = {
    section.__name__: section
    for section in (
        datasets.collections,
        datasets.networks,
        shapes.scaling,
        shapes.search,
        shapes.limit,
        shapes.many_calls,
        startup.startup,
        layer.layer,
        layer.edge_branch,
        roles.role_layer,
        roles.role_memory,
        roles.role_transform,
        layer.collation,
        training.fit_epoch,
        training.predict_one,
        training.predict_table,
        datasets.labelings,
        gpu.gpu,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    names = parser.parse_args().only
    print(f"{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    for name in names:
        SECTIONS[name]()
