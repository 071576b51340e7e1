"""What would act on an author's logits, so that one who has few or none to offer can refuse before the scene starts."""

from collections.abc import Iterator
from typing import Any

from scriptsim.errors import ModelError
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.kinds import Author, Roles
from scriptsim.plugin.uses import Use
from scriptsim.scenario.changes import changed_live
from scriptsim.scenario.schema import Scenario

Steps = list[Use[Any]]


def steps_for(scenario: Scenario, speaker: str, author: str) -> Steps:
    """The roles and feedback that steer, then the decoder's steps."""
    watching: list[Use[Any]] = [*scenario.roles, *scenario.feedback_of(speaker)]
    return [*(one for one in watching if one.plugin.steers(speaker, author)), *scenario.decoder_of(speaker, author)]


def possible_steps(scenario: Scenario, author: str) -> Iterator[Steps]:
    """The steps for each speaker whom the author may write for, at the start and after each `set` event."""
    now = scenario
    events = sorted((event for event in scenario.events if event.set), key=lambda event: (event.turn, event.token or 0))
    for changes in [{}, *(event.set for event in events)]:
        now = changed_live(now, changes or {})
        cast = [name for name, member in now.cast.items() if member.author == author]
        anyone = any(map(_recasts, now.roles)) or (not cast and author in now.authors)
        yield from (steps_for(now, speaker, author) for speaker in (now.cast if anyone else cast))


def check_authors(scenario: Scenario) -> None:
    """Raise ModelError if an author that picks its own tokens may meet a step that it cannot apply."""
    for name, author in scenario.all_authors.items():
        if type(author.kind.plugin).check_steps is Author.check_steps:
            continue
        for steps in possible_steps(scenario, name):
            with blamed_on(author.kind):
                try:
                    author.kind.plugin.check_steps(steps)
                except ValueError as error:
                    advice = " An author can have a `decoder` of its own, and a speaker its `feedback`." * bool(steps)
                    raise ModelError(f"the author {name!r} cannot write: {error}{advice}") from None


def _recasts(roles: Use[Roles]) -> bool:
    return type(roles.plugin).assign is not Roles.assign or type(roles.plugin).author is not Roles.author
