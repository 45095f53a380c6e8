"""The paper's losses, Eq. 12-22, as pure functions."""

import torch
from torch import Tensor
from torch.nn import functional as F


def pretraining_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Eq. 12, as a mean."""
    return F.l1_loss(predicted, target)


def real_hinge(scores: Tensor) -> Tensor:
    """Eq. 16."""
    return F.relu(1 - scores).mean()


def fake_hinge(scores: Tensor) -> Tensor:
    """Eq. 17 for generated pictures, and Eq. 18 for wrong pairs."""
    return F.relu(1 + scores).mean()


def auxiliary_loss(logits: Tensor, added: Tensor) -> Tensor:
    """L_aux of Eq. 13 and 19, before its weight beta: which kinds this turn added."""
    return F.binary_cross_entropy_with_logits(logits, added)


def global_discriminator_loss(real: Tensor, fake: Tensor, wrong: Tensor) -> Tensor:
    """The adversarial part of the first line of Eq. 13 and 15."""
    return real_hinge(real) + (fake_hinge(fake) + fake_hinge(wrong)) / 2


def local_discriminator_loss(real: Tensor, fake: Tensor) -> Tensor:
    """The second line of Eq. 13 and 15."""
    return real_hinge(real) + fake_hinge(fake)


def generator_loss(global_scores: Tensor, local_scores: Tensor | None) -> Tensor:
    """The adversarial part of Eq. 19-20. Without the U-Net head there are no local scores."""
    return -global_scores.mean() - (0 if local_scores is None else local_scores.mean())


def gradient_penalty(real_scores: Tensor, real_pictures: Tensor, gamma: float) -> Tensor:
    """Eq. 21. Add it to the other terms and call backward once."""
    (gradient,) = torch.autograd.grad(real_scores.sum(), real_pictures, create_graph=True)
    return gamma / 2 * gradient.square().flatten(1).sum(1).mean()


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Eq. 22, before its weight alpha, as a mean over dimensions."""
    return (mean.square() + log_variance.exp() - 1 - log_variance).mean() / 2
