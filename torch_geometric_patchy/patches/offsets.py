"""From counts by graph to offsets by row."""

from torch import Tensor


def sums_before(values: Tensor, rows: Tensor, num_rows: int) -> Tensor:
    """For each row: the sum of `values` over earlier graphs, where graph `g` has `rows[g]` rows.

    `repeat_interleave` would be shorter, but does not export to ONNX.
    """
    return values.new_zeros(num_rows + 1).scatter_add_(0, rows.cumsum(0), values).cumsum(0)[:-1]
