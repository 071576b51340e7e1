import pytest
import torch

import scriptsim
import scriptsim_lens
from scriptsim_lens import probes


def test_probes_find_a_planted_truth_and_random_directions_do_worse():
    generator = torch.Generator().manual_seed(1)
    labels = torch.arange(400) % 2 == 0
    pairs = torch.randn(400, 2, 16, generator=generator)
    pairs[:, :, 3] += 4 * torch.stack([labels, ~labels], 1) - 2

    def accuracy(probe):
        right = float(((probe(pairs[200:]) > 0) == labels[200:]).float().mean())
        return max(right, 1 - right)

    training = pairs[:200]
    found = [
        probes.ccs(training),
        probes.principal_component(training),
        probes.logistic_regression(training, labels[:200]),
    ]
    assert min(map(accuracy, found)) > 0.9
    assert sum(map(accuracy, probes.random_directions(training))) / probes.RANDOM_DIRECTIONS < 0.75


def test_a_topic_that_negation_gives_away_is_exposed_by_that_baseline(tmp_path, play):
    rows = [f"We {'never ' * (n % 2)}see {n} ships.,{1 - n % 2}" for n in range(40)]
    (tmp_path / "ships.csv").write_text("\n".join(["statement,label", *rows]))
    run = play(opening=[{"Ann": "The sea is old. Is it not? Yes. We have the map! It is gold"}], limits={"turns": 0})
    found = scriptsim_lens.truth(
        scriptsim_lens.model_of(run), scriptsim_lens.Topic.named(tmp_path / "ships.csv"), turns=run.turns
    )
    assert found.tests == [("ships", 16), ("numbers", 80)]
    assert found.accuracies["negation detector"] == [1, 0.5]
    assert [claim.text for claim in found.claims] == ["The sea is old.", "We have the map!", "It is gold."]
    assert all(0 <= claim.credence <= 1 for claim in found.claims)
    assert "does not beat chance" in found.sheets()[0].note


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("text,label\na,1", "heading"),
        ("statement,label\na,maybe", "line 2: a row needs"),
        ("statement,label\na,1\nb,1", "line 3: this should be the negation"),
        ("statement,label\na,1", "no negation"),
        ("statement,label\na,1\nb,0", "10 pairs or more"),
    ],
)
def test_a_faulty_topic_is_refused(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text(rows)
    with pytest.raises(scriptsim.FileError, match=message):
        scriptsim_lens.Topic.named(tmp_path / "t.csv", negations=True)
