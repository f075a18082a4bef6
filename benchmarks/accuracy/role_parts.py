"""What each part of a role is worth on ZINC's validation set: the layer is made blind to it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from torch_geometric_patchy import RoleConv
from torch_geometric_patchy.evaluation import Candidate, Context, format_table, named_model
from torch_geometric_patchy.fields.roles import codes
from torch_geometric_patchy.nn.role_graph import RoleInputs

from .common import run
from .leaderboard import zinc

ALL_BUT_HOP = [codes.RINGS, codes.DEGREE, codes.ROOT_DEGREE, codes.PARENTS, codes.PEERS]
_ROLE = named_model("role")


class _Blind(RoleConv):
    sees: torch.Tensor
    reaches_far: bool

    def _weights(self, roles: RoleInputs) -> torch.Tensor:
        weights = super()._weights(roles._replace(answers=roles.answers * self.sees))
        return weights if self.reaches_far else weights * (roles.doubled_start > 0)


def _build(
    parts: Sequence[tuple[int, int]], reaches_far: bool, context: Context, **setting: Any
) -> Any:
    model, hidden = _ROLE.build(context, **setting), sum(map(codes.mask_of, parts))
    for conv in model.convs:
        conv.__class__, conv.reaches_far = _Blind, reaches_far
        conv.sees = torch.tensor([not mask & hidden for mask, _ in codes.role_tests()])
    return model


def without(parts: Sequence[tuple[int, int]] = (), reaches_far: bool = True) -> Candidate:
    code = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    build = partial(_build, parts, reaches_far)
    return replace(_ROLE, build=build, version=f"{parts} {reaches_far} {code}")


MODELS = {
    "role": "role",
    "without rings": without([codes.RINGS]),
    "without degrees": without([codes.DEGREE, codes.ROOT_DEGREE]),
    "without parents and peers": without([codes.PARENTS, codes.PEERS]),
    "without nodes past hop 1": without(reaches_far=False),
    "with the hop alone": without(ALL_BUT_HOP),
    "without bond types": named_model("role", edge_dim=0),
}

if __name__ == "__main__":
    print(format_table(run("role_parts", zinc, MODELS, epochs=10, repeats=2, score_test=False)))
