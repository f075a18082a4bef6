"""Seed a piece of work without touching the caller's random numbers."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

# Users' models draw from NumPy's global generator too, so its old interface is the one to seed.
# ruff: noqa: NPY002


@contextmanager
def seeded(seed: int, device: str | torch.device = "cpu") -> Iterator[None]:
    """Seeds Python, NumPy, the CPU and `device`. `torch.manual_seed` would reseed every GPU."""
    device = torch.device(device)
    before = random_state(device)
    try:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield
    finally:
        set_random_state(before, device)


def random_state(device: str | torch.device) -> list[Any]:
    """That of all generators that `seeded` seeds, as values that load with `weights_only=True`."""
    numpy_state: Any = np.random.get_state()
    name, words, *rest = numpy_state
    states = [random.getstate(), (name, words.tolist(), *rest), torch.get_rng_state()]
    if torch.device(device).type != "cpu":
        states.append(torch.get_device_module(device).get_rng_state(device))
    return states


def set_random_state(state: list[Any], device: str | torch.device) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])
    torch.set_rng_state(state[2])
    for other in state[3:]:
        torch.get_device_module(device).set_rng_state(other, device)
