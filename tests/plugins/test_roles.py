import pytest
from oracle import SMOL, assert_same_run, speakers_of, texts_of

import scriptsim
from scriptsim.models.cpu.model import CpuModel
from scriptsim.testing import fake_model

LONG = {"min_tokens": 12}


@pytest.fixture
def trio(play):
    authors = {name: {"model": fake_model(seed)} for seed, name in enumerate("abc")}
    cast = {"Ann": {"author": "a"}, "Bob": {"author": "b"}, "Cy": {"author": "c"}}
    return lambda **keys: play(**{"cast": cast, "authors": authors, "decoder": LONG} | keys)


def authors_of(run):
    return ["".join(span.author[0] for span in turn.spans) for turn in run.turns]


def test_swap_moves_each_author_on_and_stores_it(trio):
    run = trio(roles="swap", limits={"turns": 9})
    assert "".join(authors_of(run)) == "abccabbca"
    assert [(event.turn, event.by, event.data["authors"]["Ann"]) for event in run.events] == [
        (3, "swap", "c"),
        (6, "swap", "b"),
    ]
    assert "".join(authors_of(trio(roles={"swap": 2}, limits={"turns": 6}))) == "abbcca"


def test_deal_is_a_seeded_shuffle(trio):
    deals = ["".join(authors_of(trio(roles="deal", seed=seed, limits={"turns": 6}))) for seed in (1, 2, 3, 4, 1)]
    assert all(sorted(deal[:3]) == list("abc") and deal[:3] == deal[3:] for deal in deals)
    assert deals[0] == deals[-1] and len(set(deals)) > 1


def test_alternate_goes_token_for_token(trio):
    run = trio(roles={"alternate": {"authors": ["b", "c"], "by": "token", "speakers": ["Ann"]}}, limits={"turns": 2})
    assert authors_of(run) == ["bc" * 6, "b"]


def test_alternate_goes_word_for_word_even_where_words_take_several_tokens(play):
    keys = {"opening": [{"Ann": "Unpronounceable Welsh villages: Llanfairpwll, Ysbyty Ystwyth,"}], "model": SMOL}
    keys |= {"decoder": {"min_tokens": 30, "temperature": 1.5}, "limits": {"turns": 1, "tokens_per_turn": 30}}
    run = play(authors={"a": "model", "b": {"decoder": {"min_tokens": 30}}}, roles={"alternate": ["a", "b"]}, **keys)
    authors = authors_of(run)[1]
    assert ("ab" * 30).startswith(authors) and 3 < len(authors) < 28
    assert [span.text.strip() for span in run.turns[1].spans] == run.turns[1].text.split()


def test_list_of_lines_can_share_a_line_word_for_word(play):
    run = play(
        authors={"list": {"lines": ["One two three"]}},
        roles={"alternate": ["list", "model"]},
        decoder=LONG,
        limits={"turns": 1},
    )
    assert run.turns[0].text.split()[::2] == ["One", "two", "three"]


def test_handover_happens_in_mid_line_and_lasts(trio):
    run = trio(roles={"handover": {"to": "c", "turn": 1, "token": 5}})
    assert authors_of(run) == ["a", "bc", "c", "c"]
    assert [(event.turn, event.token) for event in run.events if event.kind == "handover"] == [(1, 5)]


def test_roles_combine_in_order(trio):
    handover = {"handover": {"to": "a", "turn": 0, "speakers": ["Bob"]}}
    assert authors_of(trio(roles=[handover, {"swap": 2}])) == list("aaac")
    assert authors_of(trio(roles=[{"swap": 2}, handover])) == list("aabc")


def test_one_author_can_start_a_line_that_another_finishes(trio, play):
    assert authors_of(trio(roles={"relay": {"starter": "c", "tokens": 2}}, limits={"turns": 2})) == ["ca", "cb"]
    run = play(cast={"Ann": {"author": "opener"}}, authors={"opener": {"starts": ["Well,", "No: "]}}, decoder=LONG)
    assert [turn.spans[0].text for turn in run.turns] == ["Well,", "No:"] * 2 and set(authors_of(run)) == {"om"}


def test_clones_really_reread_and_write_the_same_script(play, monkeypatch):
    plain, fed, begin = play(drafts=False), [], CpuModel.begin
    monkeypatch.setattr(
        CpuModel, "begin", lambda self, feeds: fed.extend(feed.ids for feed in feeds) or begin(self, feeds)
    )
    run = play(roles="clones", drafts=False)
    assert_same_run(run.to_dict(), plain.to_dict(), ignoring=["events"])
    assert run.events[-1].data["rereads"] == {"0": 3, "1": 2, "2": 1}
    assert sum(ids[:4] == [token.id for token in run.readings[0].tokens[:4]] for ids in fed) == 4


def test_lines_are_said_whole_and_then_their_speaker_is_passed_over(play):
    lines = ["A  line that is far longer than the limit of tokens allows.", "Two\nrows 😀 "]
    run = play(cast={"Ann": {"author": "list"}, "Bob": None}, authors={"list": {"lines": lines}}, limits={"turns": 6})
    assert speakers_of(run) == ["Ann", "Bob", "Ann", "Bob", "Bob", "Bob"]
    assert texts_of(run)[:4:2] == lines


def test_person_is_an_author_like_any_other(scenario):
    answers = iter(["one\\", "two\\", "three"])
    run = scriptsim.run(
        scenario(roles={"alternate": ["model", "human"]}, decoder=LONG, limits={"turns": 1, "tokens_per_turn": 40}),
        ask=lambda _: next(answers),
    )
    assert authors_of(run) == ["mhmhmh"] and run.turns[0].text.split()[1::2] == ["one", "two", "three"]
    assert all(token.logprob < 0 for token in run.line_tokens(run.turns[0]))


def test_person_who_leaves_gets_no_empty_line(scenario):
    answers = iter(["Hello", None])
    run = scriptsim.run(scenario(cast={"Ann": {"author": "human"}, "Bob": {}}), ask=lambda _: next(answers))
    assert [turn.speaker for turn in run.turns] == ["Ann", "Bob"]
