import pytest
import torch

from graphmend.imputer.proposers.networks import seeded


@pytest.fixture
def gpu_state(monkeypatch):
    """Gives the random state of each GPU. Where there is none, two generators on the CPU stand in."""
    if not torch.cuda.is_available():
        gpus = [torch.Generator(), torch.Generator()]
        played = {
            "is_available": lambda: True,
            "device_count": lambda: len(gpus),
            "current_device": lambda: 0,
            "get_rng_state": lambda device: gpus[device].get_state(),
            "set_rng_state": lambda state, device: gpus[device].set_state(state),
            "manual_seed": gpus[0].manual_seed,
            "manual_seed_all": lambda seed: [gpu.manual_seed(seed) for gpu in gpus],
        }
        for name, function in played.items():
            monkeypatch.setattr(torch.cuda, name, function)
    return lambda: [torch.cuda.get_rng_state(device).tolist() for device in range(torch.cuda.device_count())]


def test_the_callers_random_states_are_restored(gpu_state):
    before = torch.get_rng_state().tolist(), gpu_state()
    with seeded(5):
        assert torch.initial_seed() == 5
        assert gpu_state() != before[1]
    assert (torch.get_rng_state().tolist(), gpu_state()) == before
