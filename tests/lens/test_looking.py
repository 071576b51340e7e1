"""Each method against plain transformers, with hooks and whole attention matrices."""

import pytest
import torch
from oracle import GPT2

import scriptsim
import scriptsim_lens
from scriptsim_lens.head_scores import repeated_tokens

CAST = {"Ann": "You are the old crew.", "Bob": "You want gold.", "Cy": ""}
OPENING = [{"Ann": "Where is the map?"}, {"Bob": "In the sea."}, {"Cy": "No 🌊 way"}, {"Ann": "Go find the map now"}]


@pytest.fixture
def scene(play):
    def read(model, **keys):
        limits = {"turns": 0} | keys.pop("limits", {})
        return play(
            model=model, backend="transformers", setting="A ship.", cast=CAST, opening=OPENING, limits=limits, **keys
        )

    return read


def blocks(network):
    """Each layer, with its attention, that one's last product, and its MLP."""
    if network.config.model_type == "gpt2":
        return [(block, block.attn, block.attn.c_proj, block.mlp) for block in network.transformer.h]
    return [(block, block.self_attn, block.self_attn.o_proj, block.mlp) for block in network.model.layers]


@pytest.mark.parametrize("family", ["gpt2", "llama", "mistral", "qwen2", "qwen3"])
def test_lens_is_the_head_on_each_layers_state_and_ends_at_the_stored_reading(scene, tiny, plain, family):
    run, network = scene(tiny(family)), plain(tiny(family))
    sight = scriptsim_lens.at(run, 1, 2)
    stored, layers = run.line_tokens(run.turns[1])[2], scriptsim_lens.lens(sight).layers
    assert (layers[-1].logprob, layers[-1].entropy) == pytest.approx((stored.logprob, stored.entropy), abs=1e-3)
    assert (layers[-1].rank, [one.id for one in layers[-1].top]) == (stored.rank, [one.id for one in stored.top[:5]])
    norm = network.transformer.ln_f if family == "gpt2" else network.model.norm
    states = network(torch.tensor([sight.ids]), output_hidden_states=True).hidden_states[1:-1]
    true = [float(network.lm_head(norm(state[0, -1])).log_softmax(0)[stored.id]) for state in states]
    assert [layer.logprob for layer in layers[:-1]] == pytest.approx(true, abs=1e-3)


def test_lens_follows_a_sliding_window_at_every_position(scene, tiny):
    run = scene(tiny("llama"), limits={"context": 40})
    reading = run.readings[0]
    assert len(reading.windows) > 1
    sights = [scriptsim_lens.at(run, position=position, view="ann") for position in range(1, len(reading))]
    found = [scriptsim_lens.lens(sight).layers[-1].logprob for sight in sights]
    assert found == pytest.approx([token.logprob for token in reading.tokens[1:]], abs=1e-3)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_moving_the_cursor_feeds_only_what_is_new_and_changes_no_number(scene, tiny, plain, family):
    run, network, fed = scene(tiny(family)), plain(tiny(family)), []
    mlp = blocks(scriptsim_lens.model_of(run).network)[0][3]
    with (mlp.c_proj if family == "gpt2" else mlp.down_proj).register_forward_hook(
        lambda _, __, output: fed.append(output.shape[1])
    ):
        for position in (30, 29, 30, 33, 5):
            sight = scriptsim_lens.at(run, position=position, view="ann")
            true = torch.cat(network(torch.tensor([sight.ids]), output_attentions=True).attentions)[:, :, -1]
            assert torch.allclose(scriptsim_lens.attention(sight).weights, true, atol=1e-5)
    assert fed[1:3] + fed[4:] == [1, 1, 1] and fed[3] <= 3


def test_attention_is_transformers_own_and_is_summed_by_source(scene, model, plain):
    sight = scriptsim_lens.at(scene(model, personas="playbill"))
    true = torch.cat(plain(model)(torch.tensor([sight.ids]), output_attentions=True).attentions)[:, :, -1]
    found = scriptsim_lens.attention(sight, ["2.1"])
    assert torch.allclose(found.weights, true, atol=1e-5)
    texts, shares = {}, {}
    for token, weight in zip(found.to_json()["tokens"], true[2, 1].tolist(), strict=True):
        texts[token["source"]] = texts.get(token["source"], "") + token["text"]
        shares[token["source"]] = shares.get(token["source"], 0) + weight
    assert {str(source): found.share(source) for source in found.shares} == pytest.approx(shares, abs=1e-5)
    assert "You are the old crew." in texts.pop("persona")
    assert "Bob:" in texts.pop("cues")
    assert {source: text.strip() for source, text in texts.items()} == {
        "first token": "A",
        "setting": "ship.",
        "other personas": "You want gold.",
        "own lines": "Where is the map?",
        "Bob": "In the sea.",
        "Cy": "No 🌊 way",
        "this line": "Go find the map",
    }


def test_attention_measure_is_the_mean_over_the_lines_tokens(scene, tiny):
    run = scene(tiny("llama"), measures=["attention"])
    each = [scriptsim_lens.attention(scriptsim_lens.at(run, 3, n)) for n in range(len(run.line_tokens(run.turns[3])))]
    for name, kind in (("persona", "persona"), ("own", "own lines"), ("others", "others")):
        shares = [sum(one.share(source) for source in one.shares if source.kind == kind) for one in each]
        assert 0 < run.turns[3].measures[f"attention_{name}"] == pytest.approx(sum(shares) / len(shares), abs=1e-4)
    assert run.turns[0].measures["attention_own"] == 0


def test_attention_never_holds_a_whole_square(play, monkeypatch):
    run = play(backend="transformers", opening=[{"Ann": "the old map " * 300}], limits={"turns": 0})
    sight = scriptsim_lens.at(run)
    with torch.profiler.profile(profile_memory=True) as profile:
        scriptsim_lens.attention(sight, last=200)
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) < 4 * len(sight.ids) ** 2


def test_a_heads_trigrams_add_up_to_what_it_writes_straight_to_the_logit(scene, model, plain):
    sight, network, kept = scriptsim_lens.at(scene(model)), plain(model), {}
    found = scriptsim_lens.trigrams(sight)
    best, is_gpt2 = found.best[0], network.config.model_type == "gpt2"
    out, norm = blocks(network)[best.layer][2], network.transformer.ln_f if is_gpt2 else network.model.norm
    out.register_forward_pre_hook(lambda _, given: kept.setdefault("mixed", given[0]))
    norm.register_forward_pre_hook(lambda _, given: kept.setdefault("final", given[0]))
    network(torch.tensor([sight.ids]))
    only = kept["mixed"][0, -1] * (torch.arange(32) // 8 == best.head)
    written, final = out.forward(only) - out.forward(0 * only), kept["final"][0, -1]
    if is_gpt2:
        written, final = written - written.mean(), final - final.mean()
    logits = network.lm_head(norm.weight * written / final.square().mean().sqrt())
    true = logits[sight.target.id] - logits.mean()
    assert float(found.logits[best.layer, best.head].sum()) == pytest.approx(float(true), abs=1e-3)
    assert best.logit == float(found.logits[..., :-1].max())


def test_head_scores_are_mean_attention_49_back_and_1_back(model, plain):
    opened = scriptsim.open_model(model)
    weights = torch.stack(plain(model)(torch.tensor(repeated_tokens(opened, 50)), output_attentions=True).attentions)
    found = scriptsim_lens.heads(opened)
    assert torch.allclose(found.induction, sum(weights[..., n, n - 49] for n in range(51, 101)).mean(1) / 50, atol=1e-5)
    assert torch.allclose(
        found.previous_token, sum(weights[..., n + 1, n] for n in range(100)).mean(1) / 100, atol=1e-5
    )


def test_gpt2_has_its_published_heads_and_copies_a_name_through_them(play):
    opening = [{"Ann": "Mr Dursley was the director of a firm. Mr Dursley"}]
    run = play(model=GPT2, backend="transformers", opening=opening, limits={"turns": 0})
    found = scriptsim_lens.heads(scriptsim_lens.model_of(run))
    published = {(5, 5): 0.93, (6, 9): 0.92, (7, 10): 0.92, (5, 1): 0.91, (7, 2): 0.85}
    assert set(found.ranked()[:5]) == {f"{layer}.{head}" for layer, head in published}
    assert {place: float(found.induction[place]) for place in published} == pytest.approx(published, abs=0.03)
    assert found.previous_token[4, 11] > 0.97
    sight = scriptsim_lens.at(run, 0, -2)
    assert scriptsim_lens.trigrams(sight).best[0].earlier == sight.target.text == "urs"
    assert scriptsim_lens.lens(sight).layers[-1].logprob == pytest.approx(sight.target.logprob, abs=1e-3)


def test_in_context_score_is_late_loss_less_early_loss(play):
    runs = [play(opening=[{"Ann": text * 200}], limits={"turns": 0}) for text in ("the old map ", "no gold here ")]
    losses = [[-token.logprob for token in run.readings[0].tokens[1:]] for run in runs]
    true = [(sum(text[480:500]) - sum(text[30:50])) / 20 for text in losses]
    found = scriptsim_lens.icl(runs)
    assert (found.score, found.error) == pytest.approx((sum(true) / 2, abs(true[0] - true[1]) / 2))
    with pytest.raises(scriptsim.StoreError, match="the longest text has"):
        scriptsim_lens.icl(runs, late=5000)


def test_in_context_score_does_not_count_a_withheld_probability_as_no_loss(play, monkeypatch):
    run = play(opening=[{"Ann": "the old map " * 20}], limits={"turns": 0})
    tokens = [token._replace(logprob=None) for token in run.readings[0].tokens[1:]]
    monkeypatch.setattr(scriptsim.Reading, "slice", lambda *_, **__: tokens)
    with pytest.raises(scriptsim.StoreError, match="gave no probability"):
        scriptsim_lens.icl(run)


def test_a_traces_noise_follows_its_seed_and_a_prompts_last_space_is_dropped(tiny):
    def noisy(prompt, seed):
        return scriptsim_lens.trace(scriptsim.open_model(tiny("gpt2")), "ship", prompt, samples=1, seed=seed).noisy

    assert noisy("The ship is", 1) == noisy("The ship is ", 1) != noisy("The ship is", 2)


@pytest.mark.parametrize("prompt", ["So the old ship is in", " old ship is in"])
def test_tracing_equals_patching_whole_passes_one_at_a_time(model, plain, prompt):
    opened, network = scriptsim.open_model(model), plain(model)
    found = scriptsim_lens.trace(opened, "old ship", prompt, "gold", samples=3, window=2)
    ids, [gold] = torch.tensor(opened.ids(prompt)), opened.ids(" gold")
    start, table = len(ids) - 4, network.get_input_embeddings().weight
    noisy = table[ids].repeat(4, 1, 1)  # the first stays clean
    noisy[1:, start : start + 2] += 3 * table.std() * torch.randn(3, 2, 32, generator=torch.Generator().manual_seed(0))

    def chance(modules, position):
        def restore(_module, _given, output):
            states = output[0] if isinstance(output, tuple) else output
            states[1:, position] = states[0, position]

        hooks = [module.register_forward_hook(restore) for module in modules]
        chances = network(inputs_embeds=noisy).logits[1:, -1].softmax(-1)[:, gold]
        for hook in hooks:
            hook.remove()
        return float(chances.mean())

    assert found.tokens == ["·old*", "·ship*", "·is", "·in"]
    assert found.noisy == pytest.approx(chance([], 0), rel=1e-3)
    for part, column, before in (("state", 0, 0), ("attention", 1, 1), ("mlp", 3, 1)):
        modules = [row[column] for row in blocks(network)]
        for token, effects in enumerate(found.to_json()[part]):
            true = [chance(modules[max(layer - before, 0) : layer + 1], start + token) for layer in range(3)]
            assert [effect + found.noisy for effect in effects] == pytest.approx(true, rel=1e-3)
