import networkx as nx
import pytest

from torch_geometric_patchy.graph_files import read_graph

NUMBERS = {("10", "20"), ("20", "7"), ("7", "10")}
NAMES = {("Ann Lee", "Bo"), ("Bo", "Zoë"), ("Zoë", "Ann Lee")}


def edges_of(tmp_path, content, name="graph.txt", **options):
    file = tmp_path / name
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    data = read_graph(file, **{"directed": True, **options})
    return {(data.node_names[u], data.node_names[v]) for u, v in data.edge_index.t().tolist()}


@pytest.mark.parametrize(
    "text",
    [
        "10 20\n20 7\n7 10\n",
        "  10   20 \n\n20\t7\n7 10",
        "10\t20\t\n20 7\n7\t10\n",
        "10, 20\n20, 7\n7, 10\n,\n",
        '"10";"20";1,5\n"20";"7";2,5\n"7";"10";0,5\n',
        "10 20 1,5\n20 7 2,5\n7 10 0,5\n",
        "\ufeff10,20\r\n20,7\r\n7,10\r\n",
        "10,20\r20,7\r7,10\r",
        "# a, comment\n% another\n10 20 0.5\n20 7 1e-3  # a note\n7 10 2\n",
        "10 20 {}\n20 7 {'weight': 1, 'color': 'red'}\n7 10 {'a': 1, 'b': 2}\n",
        "\ufeffSource,Target,Type\n10,20,Directed\n20,7,Directed\n7,10,Directed\n",
        "citing cited\n10 20\n20 7\n7 10\n",
        "weight,to,from\n1,20,10\n1,7,20\n1,10,7\n",
        ",a,b\n0,10,20\n1,20,7\n2,7,10\n",
        ",0,1\n0,10,20\n1,20,7\n2,7,10\n",
        "10,20\n20,7\n7,10\n10,20\n",
        "10,20.0\n20,7.0\n7,10.0\n",
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text):
    assert edges_of(tmp_path, text) == NUMBERS


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee,Bo\nBo,Zoë\nZoë,Ann Lee\n",
        "Ann Lee,Bo\nBo,Zoe\u0308\nZoë,Ann Lee\n",
        '"Ann Lee" Bo\nBo Zoë\nZoë "Ann Lee"\n',
        "from\tto\nAnn Lee\tBo\nBo\tZoë\nZoë\tAnn Lee\n",
        "who,whom,calls\nAnn Lee,Bo,1\nBo,Zoë,2\nZoë,Ann Lee,3\n",
    ],
)
def test_names(tmp_path, text):
    assert edges_of(tmp_path, text) == NAMES


@pytest.mark.parametrize("first", ["who,whom", "Bo,friend", "name,name"])
def test_a_doubtful_first_line_is_never_guessed(tmp_path, first):
    text = f"{first}\nAnn Lee,Bo\nBo,Zoë\nZoë,Ann Lee\n"
    if first != "Bo,friend":
        with pytest.raises(ValueError, match="line 1 could be a header"):
            edges_of(tmp_path, text)
    assert edges_of(tmp_path, text, header=True) == NAMES
    assert edges_of(tmp_path, text, header=False) == {*NAMES, tuple(first.split(","))}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no nodes"),
        ("1 2\n3\n", "line 2 does not have two nodes"),
        ("1,2\n3,\n4,5\n", "line 2 does not have two nodes"),
        ("Ann Lee Bo\nBo Ann Lee\n", "line 1 has more than two nodes"),
        ("My network\nsource,target\n1,2\n", "line 1 does not have two nodes"),
        ("My network\nsource target\n1 2\n", "line 1 could be a header"),
        ("source,target\n1,2\nsource,target\n2,3\n", "line 3 does not fit"),
        ("a #tag\n#tag b\nb a\n", "starts like a comment"),
        ("1,2\n#N/A,3\n", "line 2 has a node that starts like a comment"),
        ("%%MatrixMarket matrix\n2 2 1\n1 2\n", "Matrix Market"),
        ("1 2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_edge_lists_name_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        edges_of(tmp_path, content)


def test_edge_lists_are_undirected_by_default(tmp_path):
    assert edges_of(tmp_path, "1 2\n", directed=False) == {("1", "2"), ("2", "1")}


@pytest.mark.parametrize(
    ("suffix", "write"), [("gml", nx.write_gml), ("graphml", nx.write_graphml)]
)
def test_gml_and_graphml_keep_names_and_direction(tmp_path, suffix, write):
    for graph, expected in (
        (nx.DiGraph(NAMES), NAMES),
        (nx.MultiGraph([*NAMES, *NAMES]), {*NAMES, *(e[::-1] for e in NAMES)}),
    ):
        write(graph, tmp_path / "written")
        assert (
            edges_of(tmp_path, (tmp_path / "written").read_bytes(), f"graph.{suffix}") == expected
        )
    with pytest.raises(ValueError, match="Cannot read"):
        edges_of(tmp_path, "graph [ <", f"graph.{suffix}")


def test_nodes_with_one_label_stay_apart(tmp_path):
    nodes = 'node [ id 1 label "a" ] node [ id 2 label "a" ]'
    text = f"graph [ directed 1 {nodes} edge [ source 1 target 2 ] ]"
    assert edges_of(tmp_path, text, "graph.gml") == {("a (1)", "a (2)")}


def test_real_files(real_data):
    books = read_graph(real_data / "graphs/polbooks.gml")
    assert (books.num_nodes, books.num_edges) == (105, 882)
    votes = read_graph(real_data / "graphs/wiki-Vote.txt", directed=True)
    assert (votes.num_nodes, votes.num_edges) == (7115, 103689)
