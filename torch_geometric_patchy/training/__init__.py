"""Training one network: recipes, the loop, `fit` and the predictor."""

from .candidate import Candidate
from .context import Context
from .fitting import fit
from .muon import Muon
from .optimization import Optimization
from .predictor import Predictor, load
from .setup import Setup

__all__ = ["Candidate", "Context", "Muon", "Optimization", "Predictor", "Setup", "fit", "load"]
