"""SillyTavern's chats."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import scriptsim
from scriptsim_files.messages import lowered

HEADER_KEYS = {"chat_metadata", "user_name", "character_name"}
PLACEHOLDER = re.compile(r"\{\{(user|char)\}\}|<(user|char|bot)>", re.IGNORECASE)
UNREAD = {"note_prompt": "author's note", "reasoning": "thought"} | dict.fromkeys(
    ("image", "video", "media", "file", "files"), "attachment"
)
USER, CHARACTER = "user", "character"


class SillyTavern(scriptsim.Importer):
    """A SillyTavern chat. Each other swipe becomes a fork, and messages that were hidden from the model are skipped."""

    priority = 30

    def recognises(self, file: scriptsim.IncomingFile) -> bool:
        return file.has("mes") or file.has("chat_metadata")

    def read(self, file: scriptsim.IncomingFile) -> Iterator[scriptsim.Found]:
        turns, swipes = list[scriptsim.Said](), list[tuple[int, scriptsim.Said]]()
        names = _first_names([lowered(record) for _, record in file.records])
        for place, record in file.records:
            message = lowered(record)
            extras = lowered(message.get("chat_metadata")) | lowered(message.get("extra"))
            yield from (scriptsim.Skipped(what, place) for key, what in UNREAD.items() if extras.get(key))
            if "mes" not in message and not HEADER_KEYS.isdisjoint(message):
                continue
            if message.get("is_system") in (True, "true"):
                yield scriptsim.Skipped("hidden or system message", place)
            elif not _text(message.get("mes"), names).strip():
                yield scriptsim.Skipped("message with no text", place)
            else:
                names |= _named(message)  # in a group, {{char}} is whoever spoke last
                text = _text(message["mes"], names)
                speaker = None if _narrates(message) else names[_side(message)]
                others = message["swipes"] if isinstance(message.get("swipes"), list) else []
                # The chosen swipe differs from the message if that was edited.
                texts = dict.fromkeys(
                    _text(one, names) for n, one in enumerate(others) if str(n) != str(message.get("swipe_id"))
                )
                swipes += [(len(turns), scriptsim.Said(speaker, one)) for one in texts if one.strip() and one != text]
                turns.append(scriptsim.Said(speaker, text))
        yield (chat := scriptsim.Conversation(turns))
        yield from (scriptsim.Conversation([said], parent=chat, shared=index) for index, said in swipes)


def _side(message: dict[str, Any]) -> str:
    return USER if message.get("is_user") in (True, "true") else CHARACTER


def _narrates(message: dict[str, Any]) -> bool:
    return lowered(message.get("extra")).get("type") == "narrator"


def _named(message: dict[str, Any]) -> dict[str, str]:
    name = " ".join(str(message.get("name") or "").split())
    speaks = name and not _narrates(message) and message.get("is_system") not in (True, "true")
    return {_side(message): name} if speaks else {}


def _first_names(records: list[dict[str, Any]]) -> dict[str, str]:
    """The messages' own names come before the header's, which newer versions fill with `unused`."""
    header = next((record for record in records if "mes" not in record), {})
    names = {side: " ".join(str(header.get(f"{side}_name") or "").split()) or side for side in (USER, CHARACTER)}
    for record in reversed(records):
        names |= _named(record)
    return names


def _text(value: object, names: dict[str, str]) -> str:
    text = lowered(value).get("message", value)
    if not isinstance(text, str):
        return ""
    return PLACEHOLDER.sub(lambda found: names[USER if USER in found[0].casefold() else CHARACTER], text)
