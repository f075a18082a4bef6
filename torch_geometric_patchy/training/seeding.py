"""Seed a piece of work without touching the caller's random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


@contextmanager
def seeded(seed: int, device: str | torch.device = "cpu") -> Iterator[None]:
    """Seeds the CPU and `device` alone. `torch.manual_seed` would reseed every GPU for good."""
    device = torch.device(device)
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if accelerators:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield


def random_state(device: str) -> list[Tensor]:
    """That of the CPU, and of `device` if it is another."""
    if torch.device(device).type == "cpu":
        return [torch.get_rng_state()]
    return [torch.get_rng_state(), torch.get_device_module(device).get_rng_state(device)]


def set_random_state(state: list[Tensor], device: str) -> None:
    torch.set_rng_state(state[0])
    for other in state[1:]:
        torch.get_device_module(device).set_rng_state(other, device)
