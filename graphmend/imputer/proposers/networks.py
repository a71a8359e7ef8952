"""What GIG and DINI share: the device, seeding, weights as plain arrays, and an optimiser."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from graphmend.imputer.models import Array

NEVER = -1e4
"""A score whose chance is 0. Minus infinity would give NaN gradients."""
WARM_UP_STEPS = 5
"""Adam's first steps are erratic, before it has seen the size of the gradients."""
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.98
"""The usual 0.999 for the squares would remember more steps than a training here has."""
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def seeded(seed: int) -> Iterator[torch.device]:
    """torch has one random state for the process, so networks take turns. They are too small to gain from threads."""
    on_gpu = torch.cuda.is_available()
    # `torch.manual_seed` would also seed every GPU that is not used, and leave the caller's state on those changed.
    with _ONE_AT_A_TIME, torch.random.fork_rng([torch.cuda.current_device()] if on_gpu else [], device_type="cuda"):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        try:
            yield torch.device("cuda" if on_gpu else "cpu")
        finally:
            torch.set_num_threads(threads)


def warming_then_falling(rate: float, step: int, steps: int) -> float:
    return rate * min((step + 1) / WARM_UP_STEPS, 1) * (1 - step / steps)


def weights_of(network: nn.Module) -> dict[str, Array]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: dict[str, Array]) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


class Dense(nn.Module):
    """A linear layer for each member of an ensemble."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(members, inputs, outputs) * gain / max(inputs, 1) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, inputs: Tensor, members: slice = slice(None)) -> Tensor:
        return torch.baddbmm(self.bias[members], inputs, self.weight[members])


class Adam:
    """torch's AdamW by its functional form. The class would first import torch's compiler, which takes two seconds.

    Loshchilov and Hutter, "Decoupled Weight Decay Regularization", ICLR 2019.
    """

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self._parameters: list[Tensor] = list(network.parameters())
        self._means, self._squares = ([torch.zeros_like(p) for p in self._parameters] for _ in range(2))
        self._steps = [torch.zeros((), device=parameter.device) for parameter in self._parameters]
        self._weight_decay = weight_decay

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = [g.contiguous() for g in torch.autograd.grad(loss, self._parameters, materialize_grads=True)]
        with torch.no_grad():
            adamw(
                self._parameters,
                gradients,
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=MOMENTUM,
                beta2=SQUARES_MOMENTUM,
                lr=rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )
