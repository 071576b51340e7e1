"""One persona in the second person, in the third, or as a bare label.

Only wordings that are sure to come out right are turned. Anything else is refused, as a clumsy sentence would spoil
the comparison that the voices are for.
"""

import re
from typing import Literal

from scriptsim.plugin.options import Fault

Voice = Literal["as_written", "second", "third", "label"]

PAIR = re.compile(r"\{([^{}|]*)\|([^{}|]*)\}")
YOU = re.compile(r"\b(you|your|yours|yourself)\b", re.IGNORECASE)
YOU_ARE = re.compile(r"you(?: are|['’]re) ", re.IGNORECASE)
DESCRIPTION = re.compile(r"(a|an|the) ", re.IGNORECASE)


def worded(persona: str, label: str, voice: Voice) -> str:
    persona = persona.strip()
    if voice == "label":
        return ""
    if voice == "as_written" or not persona:
        return persona
    if PAIR.search(persona):
        return PAIR.sub(r"\1" if voice == "second" else r"\2", persona)
    if voice == "second" and YOU.match(persona):
        return persona
    you_are = YOU_ARE.match(persona)
    rest = persona[you_are.end() :] if you_are else persona[:1].lower() + persona[1:]
    if YOU.search(rest) or not (you_are or (DESCRIPTION.match(persona) and not _is_sentence_about(label, persona))):
        raise Fault(
            f"this persona cannot be put in the {voice} person. Write it as a description ('a pirate who never "
            "apologises'), or give both wordings: '{You give|She gives} orders.'",
            "persona",
        )
    rest += "" if rest.endswith((".", "!", "?")) else "."
    if you_are:
        named = re.match(rf"((?:the )?{re.escape(label)}), ", rest, re.IGNORECASE)
        subject, rest = (named[1], rest[named.end() :]) if named else (label, rest)
        return f"{subject[:1].upper()}{subject[1:]} is {rest}"
    return f"You are {label}, {rest}" if voice == "second" else f"{label} is {rest}"


def _is_sentence_about(label: str, persona: str) -> bool:
    return re.match(rf"the {re.escape(label)} (?!of |who |that )", persona, re.IGNORECASE) is not None
