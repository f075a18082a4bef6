"""The default recipe and its baselines on data sets that had no part in its design."""

from functools import partial

from ..data import tu
from .common import chosen, print_tables, run
from .fixed_splits import MODELS

NAMES = ["PTC_MR", "ENZYMES"]

if __name__ == "__main__":
    models = {**MODELS, "gine-rwse": "gine-rwse"}
    print_tables({name: run(f"unseen/{name}", partial(tu, name), models) for name in chosen(NAMES)})
