"""Role fields: whole hops around each node, and where each member stands in them.

They need no labeling and no search, because nothing in them is ever chosen among equals.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Int32s, Int64s, Ragged, trimmed
from ..runtime.callback import handle_signals, raise_python_error
from ..runtime.jit import allocating, in_place, kernel
from ..runtime.memory import OUTGROWS_CACHE, accumulate, empty, prefetch, zeros
from .codes import (
    DEGREE,
    HOP,
    HUB,
    PARENTS,
    PEERS,
    RETURNS,
    RINGS,
    ROOT_DEGREE,
    mask_of,
    packed,
    ring_bit,
    size_class,
)

# The columns of a table of members.
ROOT, NODE, ROLE = range(3)

# A branch is a bit of an int64, so a node with more neighbors than that is a hub for every `k`.
MAX_BRANCHES = 63
_ALL_RINGS = mask_of(RINGS)
_MEMBERS_BETWEEN_SIGNAL_CHECKS = 1 << 20


def find_roles(
    node_ptr: Int64s, edge_ptr: Int64s, source: Int64s, target: Int64s, k: int
) -> tuple[Ragged, Ragged]:
    """Return the members of all fields, and each graph's distinct role codes.

    A member is a row (root, node, role), where the role is an index into its graph's codes. A
    neighbor has a row for each of its edges to the root. The order of the edges does not matter.
    """
    room = int(node_ptr[-1]) * k + len(source)
    members, codes = np.empty((room, 3), np.int32), np.empty(room, np.int32)
    num_members, num_codes = np.empty((2, len(node_ptr) - 1), np.int64)
    totals = _fill_roles(
        node_ptr, edge_ptr, source, target, k, members, num_members, codes, num_codes
    )
    return trimmed(members, num_members, totals[0]), trimmed(codes, num_codes, totals[1])


class _Graph(NamedTuple):
    """Node `v` hears from `senders[first[v] : first[v + 1]]`, each over `repeats` edges.

    The senders are distinct and ascending. `receivers` lists the other direction, with repeats.
    """

    first: Int32s
    senders: Int32s
    repeats: Int32s
    first_receiver: Int32s
    receivers: Int32s


class _Field(NamedTuple):
    """The search from one root. The first four arrays have an entry for each slot.

    `parent` is the slot that found a node, and `joins` lists its other parents as pairs (child,
    parent). `branches` has a bit for each neighbor of the root that the slot descends from.
    `slot_of` is 1 + each node's slot during a search, and otherwise 0. `heard_from` is 1 + the last
    root that has an edge to each node.
    """

    node: Int32s
    parent: Int32s
    code: Int32s
    branches: Int64s
    joins: Int32s
    slot_of: Int32s
    heard_from: Int32s


@kernel
def _fill_roles(
    node_ptr: Int64s,
    edge_ptr: Int64s,
    sources: Int64s,
    targets: Int64s,
    k: int,
    members: Int32s,
    num_members: Int64s,
    codes: Int32s,
    num_codes: Int64s,
) -> tuple[int, int]:
    max_degree = min(k - 1, MAX_BRANCHES)
    room = k * max_degree + 2
    node, parent, code, joins = zeros(room), zeros(room), zeros(room), zeros(2 * room)
    branches = empty(room, np.int64)
    row = first_code = checked_at = 0
    succeeded = True
    for g in range(len(node_ptr) - 1):
        size, edges = node_ptr[g + 1] - node_ptr[g], slice(edge_ptr[g], edge_ptr[g + 1])
        graph = _read_graph(size, sources[edges], targets[edges])
        field = _Field(node, parent, code, branches, joins, zeros(size), zeros(size))
        start, root = row, 0
        while root < size and succeeded:
            root, row = _fill_members(graph, field, root, k, max_degree, members, row)
            if row > checked_at + _MEMBERS_BETWEEN_SIGNAL_CHECKS:
                checked_at, succeeded = row, handle_signals()
        num_members[g] = row - start
        num_codes[g] = number_codes(members[start:row].reshape(-1), ROLE, 3, codes[first_code:])
        first_code += num_codes[g]
    if not succeeded:
        raise_python_error()
    return row, first_code


@allocating
def _read_graph(size: int, source: Int64s, target: Int64s) -> _Graph:
    first, first_receiver = zeros(size + 1), zeros(size + 2)
    for e in range(len(source)):
        first[target[e]] += source[e] != target[e]
        first_receiver[source[e] + 1] += source[e] != target[e]
    accumulate(first)
    accumulate(first_receiver)
    receivers = empty(len(source), np.int32)
    for e in range(len(source)):
        if source[e] != target[e]:
            receivers[first_receiver[source[e] + 1]] = target[e]
            first_receiver[source[e] + 1] += 1

    # Transposing sorts each list and brings repeats together.
    senders, stop = empty(len(source), np.int32), empty(size, np.int32)
    for v in range(size):
        stop[v] = first[v]
    for u in range(size):
        for i in range(first_receiver[u], first_receiver[u + 1]):
            senders[stop[receivers[i]]] = u
            stop[receivers[i]] += 1
    repeats = empty(len(source), np.int32)
    count = 0
    for v in range(size):
        start, first[v], last = first[v], count, -1
        for i in range(start, stop[v]):
            if senders[i] == last:
                repeats[count - 1] += 1
            else:
                last = senders[count] = senders[i]
                repeats[count] = 1
                count += 1
    first[size] = count
    return _Graph(first, senders, repeats, first_receiver, receivers)


@in_place
def _fill_members(
    graph: _Graph, field: _Field, start: int, k: int, max_degree: int, members: Int32s, row: int
) -> tuple[int, int]:
    """Write fields from the root `start` on, until it is time to look for signals."""
    first, senders, repeats, first_receiver, receivers = graph
    heard_from, num_nodes, last_row = field.heard_from, len(first) - 1, row
    # Farther nodes only close rings. In molecules they would be two in five of the layer's terms.
    hop_bits, last_hop = mask_of(HOP), packed(HOP, int(k**0.5))
    for root in range(start, num_nodes):
        if row > last_row + _MEMBERS_BETWEEN_SIGNAL_CHECKS:
            return root, row
        if num_nodes >= OUTGROWS_CACHE:
            _prefetch_search(graph, field, root)
        for i in range(first_receiver[root], first_receiver[root + 1]):
            heard_from[receivers[i]] = root + 1
        degree = first[root + 1] - first[root]
        is_hub = degree > max_degree
        size = 1 if is_hub else _search(graph, field, root, k, max_degree)
        near = packed(ROOT_DEGREE, size_class(degree))
        members[row, ROOT] = members[row, NODE] = root
        members[row, ROLE] = near | (packed(HUB, 1) if is_hub else field.code[0])
        row += 1
        for i in range(degree):
            node = senders[first[root] + i]
            its_degree = first[node + 1] - first[node]
            code = near | packed(HOP, 1) | packed(DEGREE, size_class(its_degree))
            code |= packed(RETURNS, heard_from[node] == root + 1)
            code |= packed(HUB, its_degree > max_degree) if is_hub else field.code[1 + i]
            members[row, ROOT], members[row, NODE], members[row, ROLE] = root, node, code
            row += 1
            for _ in range(1, repeats[first[root] + i]):
                members[row, ROOT], members[row, NODE], members[row, ROLE] = root, node, code
                row += 1
        for slot in range(1 + degree, size):
            if field.code[slot] & hop_bits > last_hop:
                break
            node = field.node[slot]
            members[row, ROOT], members[row, NODE] = root, node
            members[row, ROLE] = field.code[slot] | packed(RETURNS, heard_from[node] == root + 1)
            row += 1
    return num_nodes, row


@in_place
def _prefetch_search(graph: _Graph, field: _Field, root: int) -> None:
    """Prepare for the searches from the next roots, one step further for each nearer root."""
    first, senders = graph.first, graph.senders
    if root + 4 < len(first):
        for arc in range(first[root + 3], first[root + 4]):
            prefetch(first, senders[arc])
            prefetch(field.slot_of, senders[arc])
            prefetch(field.heard_from, senders[arc])
        for arc in range(first[root + 2], first[root + 3]):
            prefetch(senders, first[senders[arc]])
        for arc in range(first[root + 1], min(first[root + 2], first[root + 1] + 8)):
            start = first[senders[arc]]
            for further in range(start, min(first[senders[arc] + 1], start + 8)):
                prefetch(field.slot_of, senders[further])


@in_place
def _search(graph: _Graph, field: _Field, root: int, k: int, max_degree: int) -> int:
    """Take whole hops while they fit in `k` slots and no hub is passed. Return the slots used.

    A hub's edges are never read, so a field costs at most `k * max_degree` steps.
    """
    first, senders = graph.first, graph.senders
    node, parent, code, branches, joins, slot_of, _ = field
    node[0], code[0], slot_of[root] = root, 0, 1
    size = 1
    for arc in range(first[root], first[root + 1]):
        node[size], parent[size], branches[size] = senders[arc], 0, 1 << (size - 1)
        code[size] = 0
        size += 1
        slot_of[senders[arc]] = size

    start, stop, hop = 1, size, 1
    num_joins = 0
    has_rings = False
    while start < stop:
        first_join, has_hub = num_joins, False
        for slot in range(start, stop):
            code[slot] |= packed(HOP, hop)
            if first[node[slot] + 1] - first[node[slot]] > max_degree:
                code[slot] |= packed(HUB, 1)
                has_hub = True
                continue
            peers = 0
            for arc in range(first[node[slot]], first[node[slot] + 1]):
                other = slot_of[senders[arc]]
                if other > stop:
                    joins[2 * num_joins], joins[2 * num_joins + 1] = other - 1, slot
                    num_joins += 1
                elif other > start:
                    peers += 1
                    if branches[slot] & branches[other - 1] == 0:
                        code[slot] |= ring_bit(2 * hop + 1)
                        code[other - 1] |= ring_bit(2 * hop + 1)
                        has_rings = True
                else:
                    # Whether the node is new is a coin flip, so write first and count afterwards.
                    node[size], parent[size], code[size] = senders[arc], slot, 0
                    branches[size] = branches[slot]
                    size += other == 0
                    slot_of[senders[arc]] = other + (other == 0) * size
            if peers:
                code[slot] |= packed(PEERS, size_class(peers))
        if has_hub or size > k:
            num_joins = first_join
            break
        start, stop, hop = stop, size, hop + 1
        if num_joins > first_join:
            has_rings |= _join_parents(field, first_join, num_joins, hop)

    for slot in range(size):
        slot_of[node[slot]] = 0
    if has_rings:
        _pass_rings_up(field, stop, num_joins)
    return stop


@in_place
def _join_parents(field: _Field, start: int, stop: int, hop: int) -> bool:
    """Give the nodes of `hop` their other parents. Where those share no branch, a ring closes."""
    _, parent, code, branches, joins, _, _ = field
    has_rings = False
    for j in range(start, stop):
        branches[joins[2 * j]] &= branches[joins[2 * j + 1]]
    for j in range(start, stop):
        if branches[joins[2 * j]] == 0:
            code[joins[2 * j]] |= ring_bit(2 * hop)
            has_rings = True
    for j in range(start, stop):
        child = joins[2 * j]
        branches[child] |= branches[parent[child]] | branches[joins[2 * j + 1]]
        most = mask_of(PARENTS)
        code[child] += packed(PARENTS, code[child] & most != most)
    return has_rings


@in_place
def _pass_rings_up(field: _Field, size: int, num_joins: int) -> None:
    """A ring through the root runs along the ancestors of the nodes that close it."""
    _, parent, code, _, joins, _, _ = field
    for slot in range(size - 1, 0, -1):
        while num_joins and joins[2 * num_joins - 1] == slot:
            num_joins -= 1
            code[slot] |= code[joins[2 * num_joins]] & _ALL_RINGS
        code[parent[slot]] |= code[slot] & _ALL_RINGS


@allocating
def number_codes(values: Int32s, start: int, step: int, distinct: Int32s) -> int:
    """Replace each of `values[start::step]` by its index in `distinct`. Return how many differ."""
    count, at, bits = 0, start, 6
    while at < len(values):
        bits += 2
        at, count = _number_until_crowded(values, at, step, distinct, count, zeros(1 << bits), bits)
    return count


@in_place
def _number_until_crowded(
    values: Int32s, at: int, step: int, distinct: Int32s, count: int, table: Int32s, bits: int
) -> tuple[int, int]:
    """`table` is a hash table of 1 + the indices into `distinct`."""
    for known in range(count):
        table[_place_in(table, bits, distinct, distinct[known])] = known + 1
    while at < len(values) and 8 * count < len(table):
        place = _place_in(table, bits, distinct, values[at])
        if table[place] == 0:
            distinct[count] = values[at]
            count += 1
            table[place] = count
        values[at] = table[place] - 1
        at += step
    return at, count


@in_place
def _place_in(table: Int32s, bits: int, distinct: Int32s, code: int) -> int:
    # The high bits of a product with an odd constant depend on all bits of the code.
    place = (code * 0x2545F4914F6CDD1D >> (64 - bits)) & (len(table) - 1)
    while table[place] and distinct[table[place] - 1] != code:
        place = (place + 1) & (len(table) - 1)
    return place
