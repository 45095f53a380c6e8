import copy
import math

import pytest
import torch
from torch import nn

from lattegan.networks.discriminator import UNetDiscriminator
from lattegan.networks.latte import AxisRelations, Latte, SemanticSynthesis
from lattegan.training import objectives
from lattegan.training.optimisers import update_average


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def test_relations_equal_equation_two_written_out():
    block = AxisRelations(4, 3, 5, 6, lambda _: nn.Identity())
    h, u = torch.randn(1, 4, 6, 7), torch.randn(1, 3, 6, 7)
    rows, text = (h.mean(3) + block.positions[..., 0])[0].T.relu(), u.mean(3)[0].T.relu()
    first = torch.cat([layer.weight.flatten(1) for layer in (block.own, block.partner, block.text[2])], dim=1)
    second = block.relate[2].weight.flatten(1)
    expected = [sum(second @ (first @ torch.cat([rows[i], other, text[i]])).relu() for other in rows) for i in range(6)]
    assert torch.allclose(block(h, u)[0, :, :, 0].T, torch.stack(expected), atol=1e-5)


def test_latte_ignores_padding_and_batch_companions():
    latte = Latte(8, 6, 4, nn.InstanceNorm2d, kernel=3, heads=2, relations=True, attention=True)
    h, u, words = torch.randn(2, 8, 4, 4), torch.randn(2, 8, 4, 4), torch.randn(2, 5, 6)
    real = torch.arange(5) < torch.tensor([[2], [5]])
    assert torch.allclose(latte(h, u, words, real)[:1], latte(h[:1], u[:1], words[:1, :2], real[:1, :2]), atol=1e-5)


def test_synthesis_starts_as_the_gated_source():
    synthesis, h = SemanticSynthesis(4, 8, nn.InstanceNorm2d, 3), torch.rand(1, 4, 5, 5) + 0.1
    share = synthesis(h, torch.randn(1, 8, 5, 5)) / h
    assert ((share > 0) & (share < 1)).all()


def test_the_discriminator_has_the_papers_size_and_judges_every_pixel():
    with torch.device("meta"):
        full = UNetDiscriminator(64, 768, 24)
    assert sum(weight.numel() for weight in full.parameters()) == pytest.approx(46.2e6, rel=0.02)
    small = UNetDiscriminator(2, 5, 3)
    features = small.encode(torch.randn(2, 3, 32, 32))
    assert small.judge_pixels(features).shape == (2, 1, 32, 32)
    assert [part.shape for part in small.judge_change(features[-1], torch.randn(2, 5))] == [(2,), (2, 3)]


def test_the_losses_on_paper():
    real, fake, wrong = torch.tensor([2.0, 0.0]), torch.tensor([-2.0, 1.0]), torch.tensor([0.0, 0.0])
    assert objectives.global_discriminator_loss(real, fake, wrong) == 0.5 + (1 + 1) / 2
    assert objectives.local_discriminator_loss(real, fake) == 1.5
    assert objectives.generator_loss(real, fake) == -0.5
    assert objectives.auxiliary_loss(wrong, torch.tensor([1.0, 0.0])) == pytest.approx(math.log(2))
    assert objectives.gaussian_kl(real, wrong) == 1
    pictures = torch.ones(2, 3, requires_grad=True)
    assert objectives.gradient_penalty((2 * pictures).sum(1), pictures, gamma=20) == 10 * 12


def test_the_average_moves_weights_and_copies_buffers():
    live = nn.BatchNorm1d(1)
    average = copy.deepcopy(live)
    live.weight.data.fill_(11)
    live.running_mean.fill_(5)
    update_average(average, live, 0.9)
    assert (average.weight.item(), average.running_mean.item()) == pytest.approx((2, 5))
