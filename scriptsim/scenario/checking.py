"""What can be checked only once a scenario is whole, so that nothing fails after the models have loaded."""

import json

from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.options import Fault
from scriptsim.scenario.changes import as_validated, changed_live
from scriptsim.scenario.schema import Scenario


def check_storable(value: object) -> None:
    """A string may hold half of an emoji, or bytes of an argument that are not UTF-8, and free-form data a NaN."""
    try:
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError as error:
        near = ascii(error.object[max(error.start - 30, 0) : error.end])
        raise Fault(f"it holds half of a character, at the end of {near}. Remove it.") from None
    except (ValueError, RecursionError) as error:
        raise Fault(f"it holds a value that cannot be stored: {error}.") from None


def checked(scenario: Scenario) -> Scenario:
    """Let plugins check it, and try every `set` event."""
    for path, found in scenario.uses():
        with blamed_on(found):
            try:
                found.plugin.check(scenario)
                continue
            except ValueError as error:
                message = str(error)
        raise Fault(message, *path, found.name)
    events, current = list(scenario.events), scenario
    for index, event in sorted(enumerate(events), key=lambda pair: (pair[1].turn, pair[1].token or 0)):
        if event.set:
            try:
                current = changed_live(current, event.set)
            except Fault as fault:
                raise fault.under("events", index, "set") from None
            events[index] = event.model_copy(update={"set": as_validated(current, event.set)})
    return scenario.model_copy(update={"events": events})
