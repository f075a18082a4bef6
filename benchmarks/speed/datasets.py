"""The transform on real data."""

from functools import partial

from torch_geometric.data import Batch, Data

from torch_geometric_patchy import PatchySAN
from torch_geometric_patchy.choices import LABELINGS

from ..data import network, sample, tu
from ..plain_patchy import all_fields
from .timing import seconds, show, threads

# The baseline is too slow for whole data sets, so both sides get the same sample.
SAMPLES = {"NCI1": 1000, "PROTEINS": 500, "IMDB-BINARY": 500, "DD": 60, "REDDIT-BINARY": 12}


def _each(transform: PatchySAN, graphs: list[Data]) -> None:
    for graph in graphs:
        transform(graph)


def collections() -> None:
    show(
        "Fields per second, and the factor over plain_patchy.py",
        [_collection(*item) for item in SAMPLES.items()],
    )


def _collection(name: str, count: int) -> dict[str, str]:
    graphs, dataset, transform = sample(name, count), tu(name), PatchySAN()
    nodes = sum(graph.num_nodes for graph in graphs)
    batch, loaded = Batch.from_data_list(sample(name, 128)), Batch.from_data_list(list(dataset))
    with threads(1):
        baseline = nodes / seconds(lambda: [all_fields(graph, 10) for graph in graphs], 1)
        each, edges, width = (
            seconds(partial(_each, variant, graphs), 7)
            for variant in (transform, PatchySAN(edges=True), PatchySAN(width=round(nodes / count)))
        )
    rates = {
        "graph by graph, 1 thread": nodes / each,
        "batch of 128": batch.num_nodes / seconds(partial(transform, batch), 20),
        "one batch of all": loaded.num_nodes / seconds(partial(transform, loaded), 7),
        "transform_dataset": loaded.num_nodes
        / seconds(partial(transform.transform_dataset, dataset), 7),
    }
    return {
        "data set": name,
        "baseline": f"{baseline:,.0f}",
        **{key: f"{rate / 1e6:.2f}M ({rate / baseline:,.0f}x)" for key, rate in rates.items()},
        "time with edges": f"{edges / each:.2f}x",
        "time with width": f"{width / each:.2f}x",
    }


def networks() -> None:
    rows = []
    for name in ("email-Enron", "road-usroads", "wiki-Vote"):
        graph = network(name)
        with threads(1):
            times = {k: seconds(partial(PatchySAN(k), graph)) for k in (5, 10, 50)}
            edges, width = (
                seconds(partial(t, graph))
                for t in (PatchySAN(edges=True), PatchySAN(width=graph.num_nodes // 2))
            )
        rates = {f"k={k}": f"{graph.num_nodes / time:,.0f}" for k, time in times.items()}
        ratios = {
            "time with edges": f"{edges / times[10]:.2f}x",
            "time with width": f"{width / times[10]:.2f}x",
        }
        rows.append({"graph": name, "nodes": f"{graph.num_nodes:,}", **rates, **ratios})
    show("Fields per second on one thread", rows)


def labelings() -> None:
    inputs = {name: Batch.from_data_list(sample(name, 300)) for name in ("NCI1", "IMDB-BINARY")}
    inputs.update({name: network(name) for name in ("wiki-Vote", "road-usroads")})
    rows = []
    for labeling in LABELINGS:
        for scope in ("graph", "field"):
            row = {"labeling": labeling, "scope": scope}
            for name, data in inputs.items():
                try:
                    with threads(1):
                        time = seconds(partial(PatchySAN(labeling=labeling, scope=scope), data), 1)
                    row[name] = f"{1e6 * time / data.num_nodes:,.1f}"
                except ValueError:
                    row[name] = "refused"
            rows.append(row)
    show("Microseconds per field on one thread", rows)
