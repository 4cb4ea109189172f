"""The states of retape's, Python's and NumPy's random generators, which a resumed pass needs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from retape import _C
from retape._C import Generator, Tensor, functions
from retape.utils.data._sampler_memory import SamplerMemory

#: Generators, or their states, by name. A SamplerMemory counts as a generator.
Named = Mapping[str, Any]


def global_generators() -> dict[str, Any]:
    import random  # This and json are slow to import.

    return {"retape": _C.default_generator, "random": random, "numpy": np.random}


def generators_in(owners: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the objects have as attributes."""
    import random

    kinds = Generator, random.Random, np.random.RandomState, np.random.Generator
    return {
        f"{role}.{name}": value
        for role, owner in owners.items()
        for name, value in getattr(owner, "__dict__", {}).items()
        if isinstance(value, kinds) and not isinstance(value, random.SystemRandom)
    }


def _state_of(generator: Any) -> Any:
    if isinstance(generator, Generator):
        return generator.get_state().tolist()
    if isinstance(generator, SamplerMemory):
        return generator.state()
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if hasattr(generator, "getstate"):
        return generator.getstate()
    return generator.get_state(legacy=False)


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, Generator):
        generator.set_state(functions.tensor(state))
    elif isinstance(generator, SamplerMemory):
        generator.restore(state)
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif hasattr(generator, "setstate"):
        version, words, gaussian = state
        generator.setstate((version, tuple(words), gaussian))
    else:
        generator.set_state(state)


def states_of(generators: Named) -> dict[str, Any]:
    return {name: _state_of(generator) for name, generator in generators.items()}


def restore(generators: Named, states: Named) -> None:
    for name in generators.keys() & states.keys():
        _set_state(generators[name], states[name])


def encoded(states: Any) -> str:
    """As text, since NumPy's states hold integers of 128 bits."""
    import json

    return json.dumps(states, default=np.ndarray.tolist)


def decoded(text: str) -> Any:
    import json

    return json.loads(text)


def draw_seed(generator: Generator | None) -> int:
    """Draws a seed for another generator."""
    return int(functions.randint(2**62, (), generator=generator))


def seed_beside(state: Tensor) -> int:
    """A seed that has nothing to do with what a generator draws from that state."""
    mixed = np.random.SeedSequence(state.numpy().view(np.uint32)).generate_state(1, np.uint64)
    return int(mixed[0]) >> 2
