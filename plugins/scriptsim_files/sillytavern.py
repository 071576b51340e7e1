"""SillyTavern's chats."""

from __future__ import annotations

from collections.abc import Iterator

import scriptsim
from scriptsim_files.messages import lowered

HEADER_KEYS = {"chat_metadata", "user_name", "character_name"}


class SillyTavern(scriptsim.Importer):
    """A SillyTavern chat. Each other swipe becomes a fork, and messages that were hidden from the model are skipped."""

    priority = 30

    def recognises(self, file: scriptsim.IncomingFile) -> bool:
        return file.has("mes") or file.has("chat_metadata")

    def read(self, file: scriptsim.IncomingFile) -> Iterator[scriptsim.Found]:
        turns, swipes, header = list[scriptsim.Said](), list[tuple[int, scriptsim.Said]](), {}
        for place, record in file.records:
            message = lowered(record)
            text = _text(message.get("mes"))
            if "mes" not in message and not HEADER_KEYS.isdisjoint(message):
                header = message
            elif message.get("is_system") in (True, "true"):
                yield scriptsim.Skipped("hidden or system message", place)
            elif not text.strip():
                yield scriptsim.Skipped("message with no text", place)
            else:
                side = "user" if message.get("is_user") in (True, "true") else "character"
                name = " ".join(str(message.get("name") or header.get(f"{side}_name") or side).split())
                speaker = None if lowered(message.get("extra")).get("type") == "narrator" else name
                others = message["swipes"] if isinstance(message.get("swipes"), list) else []
                # The chosen swipe differs from the message if that was edited, or had its placeholders filled in.
                texts = dict.fromkeys(
                    _text(one) for n, one in enumerate(others) if str(n) != str(message.get("swipe_id"))
                )
                swipes += [(len(turns), scriptsim.Said(speaker, one)) for one in texts if one.strip() and one != text]
                turns.append(scriptsim.Said(speaker, text))
        yield (chat := scriptsim.Conversation(turns))
        yield from (scriptsim.Conversation([said], parent=chat, shared=index) for index, said in swipes)


def _text(value: object) -> str:
    text = lowered(value).get("message", value)
    return text if isinstance(text, str) else ""
