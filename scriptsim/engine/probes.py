"""Ask a speaker a question on a branch. The answer is stored as an event, and the script never sees it."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from scriptsim.engine.branch import Branch
from scriptsim.engine.continuations import TOGETHER
from scriptsim.engine.line import Line
from scriptsim.engine.state import State
from scriptsim.plugin.uses import dump_steps
from scriptsim.scenario.timetable import Probe
from scriptsim.script.display import visible
from scriptsim.script.log import MODEL, SCENARIO
from scriptsim.script.tokens import DECIMALS
from scriptsim.script.words import joins_words, words

Answer = dict[str, Any]


async def ask(state: State, probe: Probe) -> dict[str, Any]:
    """The event's data."""
    asker = probe.question.speaker if probe.question else None
    speaker = probe.speaker or next((name for name in state.scenario.cast if name != asker), asker) or ""
    author = next(
        name for name in (probe.author, state.authors[speaker], MODEL) if name and state.scenario.model_of(name)
    )
    decoder = None if probe.decoder is None else dump_steps(probe.decoder)
    branch = Line(state, SCENARIO, speaker, author).branch(feedback=False, decoder=decoder)
    if probe.question:
        branch.start_turn(asker, narration=asker is None)
        branch.write(probe.question.text)
        branch.end()
    branch.start_turn()
    branch.write(probe.start.rstrip(" "))
    await branch.peek()
    data = {"name": probe.name, "speaker": speaker, "author": author}
    if probe.answers:
        return data | {"mode": "answers", "answers": await _weigh(branch, probe.answers)}
    if probe.words:
        return data | {"mode": "words", "answers": await _list_words(branch, probe.words)}
    return data | {"mode": "samples"} | await _sample(branch, probe)


async def _list_words(branch: Branch, count: int) -> list[Answer]:
    chances: dict[str, float] = {}
    for word in await branch.words(count):
        text = word.text.strip() or visible(word.text)
        chances[text] = chances.get(text, 0) + math.exp(word.logprob)
    return [_answer(text, chance, math.log(chance)) for text, chance in chances.items()]


async def _weigh(branch: Branch, answers: Sequence[str]) -> list[Answer]:
    """Each answer's chance of being how the line goes on, and its share among these."""
    logprobs: list[float] = []
    for start in range(0, len(answers), TOGETHER):
        trials = (branch.branch().score(_spaced(branch.text, text)) for text in answers[start : start + TOGETHER])
        logprobs += [sum(token.logprob or 0 for token in tokens) for tokens in await asyncio.gather(*trials)]
    odds = [math.exp(logprob - max(logprobs)) for logprob in logprobs]
    return [_answer(text, odd / sum(odds), logprob) for text, odd, logprob in zip(answers, odds, logprobs, strict=True)]


async def _sample(branch: Branch, probe: Probe) -> dict[str, Any]:
    """Answers count as the same if their words are, whatever the letter case and punctuation."""
    texts: list[str] = []
    for start in range(0, probe.samples, TOGETHER):
        numbers = range(start, min(start + TOGETHER, probe.samples))
        trials = (branch.branch(purpose=f"probe:{probe.name}:{n}").finish(probe.tokens) for n in numbers)
        texts += [turn.text.removeprefix(branch.text).strip() for turn in await asyncio.gather(*trials)]
    first: dict[tuple[str, ...], str] = {}
    counts = Counter(first.setdefault(tuple(word.folded for word in words(text)), text) for text in texts)
    data: dict[str, Any] = {"answers": [_answer(text, count / len(texts)) for text, count in counts.most_common()]}
    if len(texts) > 1:
        data["agreement"] = round(sum(math.comb(n, 2) for n in counts.values()) / math.comb(len(texts), 2), DECIMALS)
    return data


def _spaced(before: str, answer: str) -> str:
    """YAML drops an answer's first space, so a word gets one after any text."""
    return f" {answer}" if before[-1:].strip() and joins_words("a", answer) else answer


def _answer(text: str, share: float, logprob: float | None = None) -> Answer:
    return {"text": text, "share": float(f"{share:.6g}")} | (
        {} if logprob is None else {"logprob": round(logprob, DECIMALS)}
    )
