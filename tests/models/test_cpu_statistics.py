"""Normalisers, entropies and top ids, against the slow and obvious way."""

import math

import numpy as np
import pytest
import torch

from scriptsim.models.cpu import summarise


def test_four_tokens_by_hand():
    logits = torch.tensor([[0.25, 0.0, 0.5, 0.25]]).log() + 3
    normaliser, entropy, top, _ = summarise(logits, 4)
    assert normaliser == pytest.approx([3])
    assert entropy == pytest.approx([1.5 * math.log(2)])
    assert top.tolist() == [[2, 0, 3, 1]]


@pytest.mark.parametrize("top", [0, 1, 10])
@pytest.mark.parametrize("size", [1, 3, 16, 33, 513, 50257])
def test_random_rows_with_ties_and_masks(size, top):
    torch.manual_seed(size)
    logits = torch.randn(6, size) * torch.tensor([[0.0], [1], [3], [3], [10], [100]]) - 50
    logits[2] = logits[2].round()
    logits[3, 1:][torch.rand(size - 1) < 0.9] = -math.inf
    normaliser, entropy, best, values = summarise(logits, top)
    np.testing.assert_allclose(normaliser, logits.double().logsumexp(-1), atol=1e-5, rtol=0)
    np.testing.assert_allclose(entropy, torch.special.entr(logits.double().softmax(-1)).sum(-1), atol=1e-5)
    assert best.tolist() == logits.argsort(descending=True, stable=True)[:, :top].tolist()
    assert values.tolist() == logits.topk(best.shape[1]).values.tolist()


def test_a_long_tail_is_not_lost_beside_the_peak():
    logits = torch.full((1, 150_000), -17.5)
    logits[0, 0] = 0
    assert summarise(logits, 1).log_normaliser == pytest.approx([math.log1p(149_999 * math.exp(-17.5))], abs=1e-5)


def test_a_row_with_no_possible_token_has_no_entropy():
    normaliser, entropy, top, _ = summarise(torch.full((1, 40), -math.inf), 2)
    assert normaliser[0] == -math.inf
    assert math.isnan(entropy[0])
    assert top.tolist() == [[0, 1]]


def test_a_nan_shows_in_the_normaliser():
    logits = torch.zeros(1, 40)
    logits[0, 25] = math.nan
    assert math.isnan(summarise(logits, 2).log_normaliser[0])


def test_no_rows_give_empty_arrays():
    assert summarise(torch.empty(0, 7), 3).top_ids.shape == (0, 3)
