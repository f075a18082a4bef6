"""The paper's feature visualization, for four kinds of graph."""

import argparse
from pathlib import Path

import networkx as nx
from torch_geometric.utils import from_networkx

from torch_geometric_patchy.graph_files import read_graph
from torch_geometric_patchy.viz import plot_motifs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--polbooks", help="polbooks.gml, the political books graph of Valdis Krebs")
parser.add_argument("--out", type=Path, default=Path("motifs"), help="a folder for the pictures")
args = parser.parse_args()

graphs = {
    "torus": from_networkx(nx.grid_2d_graph(20, 20, periodic=True)),
    "preferential attachment": from_networkx(nx.barabasi_albert_graph(400, 1, seed=0)),
    "random": from_networkx(nx.gnp_random_graph(400, 0.01, seed=0)),
}
if args.polbooks:
    graphs["political books"] = read_graph(args.polbooks)
else:
    print("Pass --polbooks to add the political books graph.")

args.out.mkdir(parents=True, exist_ok=True)
for title, graph in graphs.items():
    file = args.out / f"{title.replace(' ', '_')}.png"
    plot_motifs(graph, units=3, title=title).savefig(file, dpi=120)
    print(f"Wrote {file}")
