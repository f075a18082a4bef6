"""The default recipe and its baselines on data sets that had no part in its design."""

import sys

from ..data import tu
from .common import MODELS, print_tables, run

NAMES = ["PTC_MR", "ENZYMES"]

if __name__ == "__main__":
    print_tables(
        {name: run(f"unseen/{name}", tu(name), MODELS)["results"] for name in sys.argv[1:] or NAMES}
    )
