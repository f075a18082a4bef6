"""SMILES to graphs, with the features of PyG's `from_smiles`, for many molecules at once."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch_geometric.data import Batch, Data
from torch_geometric.utils.smiles import e_map, x_map

from ..fields.runtime.arrays import Int64s

# For each column: RDKit's method, and the enumeration that it returns if it is one.
_ATOM_FEATURES = {
    "atomic_num": ("GetAtomicNum", None),
    "chirality": ("GetChiralTag", "ChiralType"),
    "degree": ("GetTotalDegree", None),
    "formal_charge": ("GetFormalCharge", None),
    "num_hs": ("GetTotalNumHs", None),
    "num_radical_electrons": ("GetNumRadicalElectrons", None),
    "hybridization": ("GetHybridization", "HybridizationType"),
    "is_aromatic": ("GetIsAromatic", None),
    "is_in_ring": ("IsInRing", None),
}
_BOND_FEATURES = {
    "bond_type": ("GetBondType", "BondType"),
    "stereo": ("GetStereo", "BondStereo"),
    "is_conjugated": ("GetIsConjugated", None),
}


@cache
def chemistry() -> Any:
    try:
        from rdkit import Chem
    except ImportError:
        raise ImportError(
            "Molecules need RDKit. Run: pip install 'torch-geometric-patchy[chem]'"
        ) from None
    return Chem


@cache
def _parser_options(sanitize: bool) -> Any:
    options = chemistry().SmilesParserParams()
    # Or "NO SMILES" would be nitric oxide with a name.
    options.parseName, options.sanitize, options.removeHs = False, sanitize, sanitize
    return options


def parse(smiles: str) -> Any:
    """An RDKit molecule with at least one atom, or None."""
    chem = chemistry()
    from rdkit.rdBase import BlockLogs

    with BlockLogs():
        molecule = chem.MolFromSmiles(smiles, _parser_options(True))
        if molecule is None:
            # Public sets have metal complexes whose valences RDKit rejects. Their graphs are sound.
            molecule = chem.MolFromSmiles(smiles, _parser_options(False))
            if molecule is None:
                return None
            molecule.UpdatePropertyCache(strict=False)
            if chem.SanitizeMol(molecule, chem.SANITIZE_ALL ^ chem.SANITIZE_PROPERTIES, True):
                return None
            molecule = chem.RemoveHs(molecule, sanitize=False)
            chem.AssignStereochemistry(molecule, cleanIt=True)
    # RDKit stops reading at a control character, or one that is not ASCII.
    is_whole = smiles.isascii() and smiles.isprintable()
    return molecule if is_whole and molecule.GetNumAtoms() else None


def scaffold(smiles: str) -> str:
    """The rings and what joins them (Bemis and Murcko, 1996), or the molecule if it has none."""
    chem, molecule = chemistry(), parse(smiles)
    return chem.MolToSmiles(chem.MurckoDecompose(molecule), False) or chem.MolToSmiles(molecule)


class Molecules(NamedTuple):
    """The SMILES that `is_valid`, side by side. `sizes` and `num_edges` have an entry for each."""

    is_valid: NDArray[np.bool_]
    sizes: Int64s
    num_edges: Int64s
    x: Int64s
    edge_index: Int64s
    edge_attr: Int64s

    def batch(self) -> Batch:
        x, edge_index, edge_attr = map(torch.from_numpy, self[3:])
        batch = torch.from_numpy(np.repeat(np.arange(len(self.sizes)), self.sizes))
        ptr = torch.from_numpy(np.concatenate([[0], np.cumsum(self.sizes)]))
        return Batch(x=x, edge_index=edge_index, edge_attr=edge_attr, batch=batch, ptr=ptr)

    def graphs(self) -> list[Data]:
        sizes, num_edges = self.sizes.tolist(), self.num_edges.tolist()
        local = self.edge_index - np.repeat(np.cumsum(self.sizes) - self.sizes, self.num_edges)
        x, edges, edge_attr = map(torch.from_numpy, (self.x, local, self.edge_attr))
        parts = x.split(sizes), edges.split(num_edges, 1), edge_attr.split(num_edges)
        return [Data(x, edges.contiguous(), bonds) for x, edges, bonds in zip(*parts, strict=True)]


def featurize(smiles: Sequence[str]) -> Molecules:
    """A value that PyG's lists lack, such as a charge of 7, gets the code after their last."""
    chem = chemistry()
    of_atoms = [getattr(chem.Atom, method) for method, _ in _ATOM_FEATURES.values()]
    of_bonds = [getattr(chem.Bond, method) for method, _ in _BOND_FEATURES.values()]
    of_bonds += [chem.Bond.GetBeginAtomIdx, chem.Bond.GetEndAtomIdx]
    atom_columns: list[list[int]] = [[] for _ in of_atoms]
    bond_columns: list[list[int]] = [[] for _ in of_bonds]
    counts = np.zeros((2, len(smiles)), np.int64)
    for i, text in enumerate(smiles):
        if (molecule := parse(text)) is None:
            continue
        counts[:, i] = num_atoms, num_bonds = molecule.GetNumAtoms(), molecule.GetNumBonds()
        # RDKit's own iterators are Python, and several times slower.
        atoms = list(map(molecule.GetAtomWithIdx, range(num_atoms)))
        bonds = list(map(molecule.GetBondWithIdx, range(num_bonds)))
        for items, getters, columns in (
            (atoms, of_atoms, atom_columns),
            (bonds, of_bonds, bond_columns),
        ):
            for getter, column in zip(getters, columns, strict=True):
                column.extend(map(getter, items))

    sizes, num_bonds = counts[:, counts[0] > 0]
    ends = np.array(bond_columns[-2:], np.int64) + np.repeat(np.cumsum(sizes) - sizes, num_bonds)
    edges = np.concatenate([ends, ends[::-1]], axis=1)
    order = np.lexsort(edges[::-1])
    bond_codes = np.tile(_codes(_BOND_FEATURES, bond_columns), (2, 1))
    x = _codes(_ATOM_FEATURES, atom_columns)
    return Molecules(
        counts[0] > 0, sizes, 2 * num_bonds, x, edges.take(order, 1), bond_codes[order]
    )


def _codes(names: Iterable[str], columns: list[list[int]]) -> Int64s:
    codes = [
        _code_table(name).take(np.fromiter(column, np.int64, len(column)) + 128, mode="clip")
        for name, column in zip(names, columns, strict=False)
    ]
    return np.stack(codes, axis=1)


@cache
def _code_table(name: str) -> Int64s:
    """The code of each of RDKit's values from -128 on."""
    values, (_, enumeration) = (x_map | e_map)[name], (_ATOM_FEATURES | _BOND_FEATURES)[name]
    table = np.full(384, len(values))
    for code, value in enumerate(values):
        table[
            128 + int(getattr(chemistry(), enumeration).names[value] if enumeration else value)
        ] = code
    return table
