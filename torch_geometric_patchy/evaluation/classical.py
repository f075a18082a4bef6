"""Baselines without a network: the WL subtree kernel, and logistic regression on fields."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import OneHotEncoder, normalize
from sklearn.svm import SVC, SVR
from torch_geometric.data import Batch, InMemoryDataset

from ..arguments import check_choice
from ..patches import patch_index
from ..training.candidate import Grid
from ..training.context import Context
from ..training.loop import Budget, Scores
from ..training.problem import Problem, preprocessing_of, scaled_graphs
from ..training.splits import Split
from ..transform import PatchySAN

MAX_KERNEL_GRAPHS = 20_000


def wl_features(graphs: InMemoryDataset, rounds: int) -> sparse.csr_matrix:
    """How often each graph has each WL color in rounds 0 to `rounds`, starting from `x`.

    The kernel needs colors that all graphs share but no order, so a color is a 64-bit hash here.
    """
    batch = Batch.from_data_list(list(graphs))
    size, (source, target) = batch.num_nodes, batch.edge_index.numpy()
    incoming = sparse.csr_matrix((np.ones(len(source), np.uint64), (target, source)), (size, size))
    rng = np.random.default_rng(0)
    x = np.ascontiguousarray(batch.x.numpy())
    signatures = x.view(f"V{x.itemsize * x.shape[1]}").ravel()
    counts = []
    for _ in range(rounds + 1):
        distinct, colors = np.unique(signatures, return_inverse=True)
        counts.append(
            sparse.csr_matrix(
                (np.ones(size), (batch.batch.numpy(), colors)), (len(graphs), len(distinct))
            )
        )
        own, passed = rng.integers(2**64, size=(2, len(distinct)), dtype=np.uint64)
        signatures = own[colors] + incoming @ passed[colors]
    return sparse.hstack(counts).tocsr()


def field_features(graphs: InMemoryDataset) -> sparse.csr_matrix:
    """Each graph's node tensor as one sparse row, or each node's if there is only one graph."""
    batch = Batch.from_data_list(list(graphs))
    x = batch.x.numpy()
    x = sparse.csr_matrix(x) if batch.x.is_floating_point() else OneHotEncoder().fit_transform(x)
    padded = sparse.vstack([x, sparse.csr_matrix((1, x.shape[1]))]).tocsr()
    rows = batch.num_nodes if len(graphs) == 1 else len(graphs)
    return padded[patch_index(batch.patches).flatten().numpy()].reshape(rows, -1).tocsr()


@dataclass(frozen=True)
class _Classical:
    grid: Grid

    DEFAULT_GRID: ClassVar[Grid]

    def identity(self, setting: Mapping[str, Any]) -> str:
        return type(self).__name__

    def check(self, context: Context, setting: Mapping[str, Any]) -> None:
        for key in setting:
            check_choice("setting", key, self.DEFAULT_GRID[0])


class SubtreeKernel(_Classical):
    """The normalized WL subtree kernel (Shervashidze et al., 2011) with an SVM."""

    DEFAULT_GRID = tuple({"rounds": rounds, "C": C} for C in (10.0, 100.0) for rounds in (3, 5))

    def fit(
        self,
        problem: Problem,
        split: Split,
        context: Context,
        setting: Mapping[str, Any],
        budget: Budget,
    ) -> Scores:
        if len(problem.graphs) > MAX_KERNEL_GRAPHS:
            raise ValueError(
                f"The kernel matrix is quadratic, and limited to {MAX_KERNEL_GRAPHS:,} graphs"
            )
        features = normalize(wl_features(_scaled(problem, split), setting["rounds"]))
        gram = (features @ features[split.train].T).toarray()
        machine = SVR if problem.task.kind == "regression" else SVC
        return _fit(
            lambda: machine(C=setting["C"], kernel="precomputed"),
            gram,
            problem,
            split,
            budget,
            is_kernel=True,
        )


class FieldRegression(_Classical):
    """Logistic regression, or ridge regression for amounts, on the node tensor."""

    DEFAULT_GRID = tuple({"C": C} for C in (0.1, 0.01, 1.0, 0.001))

    def fit(
        self,
        problem: Problem,
        split: Split,
        context: Context,
        setting: Mapping[str, Any],
        budget: Budget,
    ) -> Scores:
        def linear() -> Any:
            if problem.task.kind == "regression":
                return Ridge(1 / setting["C"])
            return LogisticRegression(C=setting["C"], max_iter=300)

        transform = PatchySAN(
            context.k,
            None if context.on_nodes else context.width,
            use_attributes=not context.degree_features,
        )
        features = field_features(
            transform.transform_dataset(_scaled(problem, split), progress=False)
        )
        return _fit(linear, features, problem, split, budget, is_kernel=False)


def _scaled(problem: Problem, split: Split) -> InMemoryDataset:
    return scaled_graphs(problem, preprocessing_of(problem, split))


def _fit(
    estimator: Callable[[], Any],
    features: Any,
    problem: Problem,
    split: Split,
    budget: Budget,
    is_kernel: bool,
) -> Scores:
    """Fit one estimator to the classes, or one to each column of `y` where it is known."""
    task, y, score_test = problem.task, problem.targets, budget.score_test
    held_out = np.concatenate([split.validation, split.test if score_test else split.test[:0]])
    out = np.full((len(held_out), task.out_channels), -1e9)
    parameters = 0
    for column, targets in enumerate(y.reshape(len(y), -1).t().numpy()):
        known = ~np.isnan(targets[split.train])
        rows = split.train[known]
        if task.kind != "regression" and len(np.unique(targets[rows])) < 2:
            out[:, targets[rows][:1] if task.kind == "classification" else column] = 0
            continue
        usable = features[:, known] if is_kernel else features
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = estimator().fit(usable[rows], targets[rows])
        parameters += (model.dual_coef_ if is_kernel else model.coef_).size
        if task.kind == "regression":
            out[:, column] = model.predict(usable[held_out])
            continue
        margins = model.decision_function(usable[held_out])
        if task.kind == "binary":
            out[:, column] = margins
        else:
            out[:, model.classes_] = margins if margins.ndim == 2 else np.outer(margins, [0, 1])
    validation, test = torch.from_numpy(out).split(
        [len(split.validation), len(held_out) - len(split.validation)]
    )
    return Scores(
        task.score(validation, y[split.validation]),
        task.score(test, y[split.test]) if score_test else None,
        int(parameters),
        median_error=task.median_error(test, y[split.test]) if score_test else None,
    )
