"""The optimisers, and the moving average of the weights."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import is_parametrized

from lattegan.config import Schedule
from lattegan.training.ranks import has_bf16


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan et al., 2024), scaled so that it shares AdamW's rate.

    PyTorch's own takes no convolutions, and always iterates in bf16, which is many times slower on CPUs without it.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                momentum = state["momentum"].lerp_(weight.grad, 0.07)
                update = _orthogonalise(weight.grad.lerp(momentum, 0.93).reshape(len(weight), -1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.reshape(weight.shape), alpha=-0.2 * group["lr"] * max(update.shape) ** 0.5)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-12)).to(torch.bfloat16 if has_bf16() else torch.float32)
    for _ in range(4):  # quintic Newton-Schulz steps
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def _stored_weight(layer: Any) -> Tensor:
    """Under spectral norm, `weight` is computed from the parameter."""
    return layer.parametrizations.weight.original if is_parametrized(layer) else layer.weight


def optimisers_for(network: nn.Module, schedule: Schedule, table_boost: float = 4.0) -> list[torch.optim.Optimizer]:
    """Muon for hidden matrices; AdamW for the rest, with a higher rate for embeddings, whose rows are seldom used."""
    modules = list(network.modules())
    weights = [_stored_weight(module) for module in modules if isinstance(module, nn.Linear | nn.Conv2d)]
    matrices = [weight for weight in weights if min(weight.flatten(1).shape) >= 16]
    tables = [module.weight for module in modules if isinstance(module, nn.Embedding)]
    taken = {id(weight) for weight in matrices + tables}
    rest = [weight for weight in network.parameters() if id(weight) not in taken]
    groups: list[dict[str, Any]] = [{"params": tables, "lr": schedule.rate * table_boost}, {"params": rest}]
    adam = torch.optim.AdamW(groups, schedule.rate, (0.9, 0.99), 1e-10, weight_decay=0.0, fused=True)
    return [adam, Muon(matrices, schedule.rate, schedule.decay)] if matrices else [adam]


@torch.no_grad()
def update_average(average: nn.Module, live: nn.Module, decay: float) -> None:
    """Move `average` towards `live`. Buffers are copied: averaged spectral-norm vectors would not be unit vectors."""
    torch._foreach_lerp_(list(average.parameters()), list(live.parameters()), 1 - decay)
    for target, source in zip(average.buffers(), live.buffers(), strict=True):
        target.copy_(source)
