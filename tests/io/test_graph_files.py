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
        ("from\tto\nAnn Lee\t\nBo\tCy\n", "line 2 does not have two nodes"),
        ("from\tto\nAnn Lee\nBo\tCy\n", "line 2 does not have two nodes"),
        ("1,2\n3,\n4,5\n", "line 2 does not have two nodes"),
        ("Ann Lee Bo\nBo Ann Lee\n", "line 1 has more than two nodes"),
        ("My network\nsource target\n1 2\n", "line 2 looks like a header"),
        ('a,b\nb,"c\nc,d\n', "never closed"),
        ("source,target\n1,2\nsource,target\n2,3\n", "line 3 does not fit"),
        ("a #tag\n#tag b\nb a\n", "starts like a comment"),
        ("1,2\n#N/A,3\n", "line 2 has a node that starts like a comment"),
        ("%%MatrixMarket matrix\n2 2 1\n1 2\n", "Cannot read"),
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


def weights_of(tmp_path, content, name="graph.txt", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    data = read_graph(tmp_path / name, **{"directed": True, **options})
    ends = [tuple(data.node_names[i] for i in edge) for edge in data.edge_index.t().tolist()]
    return dict(zip(ends, data.edge_weight.tolist(), strict=True))


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize(
    "text",
    [
        "#node1\tnode2\tscore\nAnn Lee\tBo\t1\nBo\tZoë\t2\nZoë\tAnn Lee\t3\n",
        "# A network\n# FromNodeId\tToNodeId\nAnn Lee\tBo\nBo\tZoë\nZoë\tAnn Lee\n",
        "sep=,\nsource,target\nAnn Lee,Bo\nBo,Zoë\nZoë,Ann Lee\n",
        "sep=|\r\nwho|whom|calls\r\nAnn Lee|Bo|1\r\nBo|Zoë|1\r\nZoë|Ann Lee|1\r\n",
        "My network,\nsource,target\nAnn Lee,Bo\nBo,Zoë\nZoë,Ann Lee\n",
    ],
)
def test_what_stands_above_the_edges_loses_and_invents_none(tmp_path, text, header):
    assert edges_of(tmp_path, text, header=header) == NAMES


def test_a_name_may_hold_a_number_sign(tmp_path):
    assert edges_of(tmp_path, "from,to\nHall,Room # 5\n") == {("Hall", "Room # 5")}


def test_a_quoted_name_may_have_line_breaks_and_comment_marks(tmp_path):
    text = 'source,target\nelm,"old\n# oak"\n"old\n# oak",ash\nash,"a;\nb"\n'
    expected = {("elm", "old\n# oak"), ("old\n# oak", "ash"), ("ash", "a;\nb")}
    assert edges_of(tmp_path, text) == edges_of(tmp_path, text.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    "text",
    [
        ";oak;elm\noak;0;2,5\nelm;1;0\n",
        "tree,oak,elm\nelm,1,\noak,0,2.5\n",
        '"oak" "elm"\n"oak" 0 2.5\n"elm" 1 0\n',
        "oak elm 2.5\nelm oak\n",
        "oak elm {'weight': 2.5}\nelm oak {}\n",
        "Weight;From;To\n1,5;oak;elm\n1;elm;oak\n1;oak;elm\n",
    ],
)
def test_weights_in_lists_and_in_named_matrices(tmp_path, text):
    assert weights_of(tmp_path, text) == {("oak", "elm"): 2.5, ("elm", "oak"): 1}


@pytest.mark.parametrize("header", [None, True, False])
@pytest.mark.parametrize(
    "text",
    [
        "0 1 1\n1 0 0\n1 0 0\n",
        ",bee,fly\noak,0,1\nelm,1,0\nash,1,1\n",
        "plant,bee,fly\noak,0,3\nelm,2,0\n",
        ",0,1,2\n0,0,1,1\n1,1,0,0\n2,1,0,0\n",
    ],
)
def test_no_option_turns_a_matrix_into_edges(tmp_path, text, header):
    with pytest.raises(ValueError, match=r"matrix|two nodes"):
        edges_of(tmp_path, text, header=header)


def test_each_side_of_a_bipartite_list_has_its_own_nodes(tmp_path):
    found = edges_of(tmp_path, "% bip unweighted\n% 3 2 2\n1 1\n2 1\n2 2\n")
    assert found == {("left 1", "right 1"), ("left 2", "right 1"), ("left 2", "right 2")}


@pytest.mark.parametrize("name", ["graph.mtx", "graph.txt"])
@pytest.mark.parametrize("marks", ["%", "%%"])
def test_matrix_market(tmp_path, name, marks):
    banner = f"{marks}MatrixMarket matrix coordinate"
    found = weights_of(tmp_path, f"{banner} real symmetric\n% note\n3 3 1\n3 1 0.5\n", name)
    assert found == {("3", "1"): 0.5, ("1", "3"): 0.5}
    assert read_graph(tmp_path / name).num_nodes == 3
    found = edges_of(tmp_path, f"{banner} pattern general\n1 2 1\n1 1\n", name)
    assert found == {("left 1", "right 1"), ("right 1", "left 1")}


def test_columns_by_title(tmp_path):
    text = "year,whom,who\n1990,20,10\n1991,7,20\n1992,10,7\n"
    assert edges_of(tmp_path, text, source="who", target="Whom") == NUMBERS
    with pytest.raises(ValueError, match="no column 'what'"):
        edges_of(tmp_path, text, source="who", target="what")
    for header in (None, True):
        with pytest.raises(ValueError, match="no column 'target'"):
            edges_of(tmp_path, "source,weight\na,1\nb,2\n", header=header)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("zipped", ["", ".gz"])
@pytest.mark.parametrize("suffix", ["gml", "graphml", "gexf", "net"])
def test_formats_keep_weights_and_node_attributes(tmp_path, suffix, zipped, kind):
    graph = kind([("oak", "Zoë Lee", {"weight": 2.5}), ("Zoë Lee", "elm", {"weight": 1.0})])
    graph.add_node("alone")
    if suffix != "net":
        for i, node in enumerate(graph):
            graph.nodes[node].update(age=i + 0.5, club="ab"[i % 2], size=i)
    file = tmp_path / f"graph.{suffix}{zipped}"
    getattr(nx, f"write_{suffix.replace('net', 'pajek')}")(graph, file)
    expected = {(u, v): w for u, v, w in graph.to_directed().edges(data="weight")}
    assert weights_of(tmp_path, file.read_bytes(), file.name) == expected
    data = read_graph(file)
    assert data.node_names == list(graph)
    if suffix != "net":
        assert (data.age.tolist(), data.club) == ([0.5, 1.5, 2.5, 3.5], list("abab"))
        assert data.node_size_attribute.tolist() == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="Cannot read"):
        edges_of(tmp_path, file.read_bytes()[:25], file.name)


def test_gml_with_an_edge_listed_twice(tmp_path):
    edges = "edge [ source 1 target 2 value 2 ] edge [ source 2 target 1 value 1 ]"
    text = f"graph [ node [ id 1 ] node [ id 2 ] {edges} ]"
    assert weights_of(tmp_path, text, "graph.gml") == {("1", "2"): 3, ("2", "1"): 3}


def test_pajek_with_both_headings(tmp_path):
    nodes = "*Vertices 3\n"
    assert edges_of(tmp_path, f"{nodes}*Arcs\n1 2\n*Edges\n", "g.net") == {("1", "2")}
    assert edges_of(tmp_path, f"{nodes}*Arcs\n*Edges\n1 2\n", "g.net") == {("1", "2"), ("2", "1")}
    with pytest.raises(ValueError, match="both arcs and edges"):
        edges_of(tmp_path, f"{nodes}*Arcs\n1 2\n*Edges\n2 3\n", "g.net")
