"""ChatGPT's data export, where each conversation is a tree of messages."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import Any

import scriptsim
from scriptsim_files.messages import CHAT_ROLES, lowered, text_of

SPOKEN = ("text", "multimodal_text")
ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')  # shown as its second string
CITATION = re.compile(r" ?(\ue200[^\ue200\ue201]*\ue201|【[\d:]+†[^【】]*】)")
STRAY_MARK = re.compile(r"[\ue200-\ue206]")


class ChatGpt(scriptsim.Importer):
    """A ChatGPT export, zipped or not. Edits and regenerated answers become forks."""

    priority = 40
    members = ("conversations.json", "conversations[-_]*.json")

    def recognises(self, file: scriptsim.IncomingFile) -> bool:
        return file.has("mapping")

    def read(self, file: scriptsim.IncomingFile) -> Iterator[scriptsim.Found]:
        for place, record in file.records:
            if isinstance(record, dict) and isinstance(record.get("mapping"), dict):
                yield from _branches(record, place)
            else:
                yield scriptsim.Skipped("entry with no mapping", place)


def _branches(record: dict[str, Any], place: str) -> Iterator[scriptsim.Found]:
    """First the path to the current node, and then each other branch from where it parts."""
    nodes = {id: lowered(node) for id, node in record["mapping"].items()}
    parents = {
        id: node["parent"]
        for id, node in nodes.items()
        if isinstance(node.get("parent"), str) and node["parent"] in nodes
    }
    children = defaultdict(list)
    for id in nodes:
        children[parents.get(id)].append(id)
    current, id = set(), record.get("current_node")
    while isinstance(id, str) and id not in current:
        current.add(id)
        id = parents.get(id)

    title, seen = str(record.get("title") or ""), 0
    waiting: list[tuple[list[str], scriptsim.Conversation | None, int]] = [(children[None], None, 0)]
    while waiting:
        choices, parent, shared = waiting.pop()
        turns, partings = list[scriptsim.Said](), []
        while choices:
            id = next((one for one in choices if one in current), choices[-1])
            partings += [([other], shared + len(turns)) for other in choices if other != id]
            if said := (yield from _said(lowered(nodes[id].get("message")), f"{place}, message {id}")):
                turns.append(said)
            choices, seen = children[id], seen + 1
        if turns or not (parent or partings):
            yield (parent := scriptsim.Conversation(turns, title, parent=parent, shared=shared))
        waiting += [(others, parent, at) for others, at in reversed(partings)]
    yield from [scriptsim.Skipped("message that no other leads to", place)] * (len(nodes) - seen)


def _said(message: dict[str, Any], place: str) -> Generator[scriptsim.Skipped, None, scriptsim.Said | None]:
    if not message:  # the tree's root
        return None
    role = str(lowered(message.get("author")).get("role")).strip().casefold()
    content = lowered(message.get("content"))
    if lowered(message.get("metadata")).get("is_visually_hidden_from_conversation"):
        why = "hidden message"
    elif role not in (*CHAT_ROLES, "system") or message.get("recipient") not in (None, "all"):
        why = "message to or from a tool"
    elif (kind := content.get("content_type", "text")) not in SPOKEN:
        why = f"message of the kind {kind}"
    elif (text := _unmarked((yield from text_of(content.get("parts"), place)) or "")).strip():
        return scriptsim.Said(None if role == "system" else role, text)
    else:
        why = "message with no text"
    yield scriptsim.Skipped(why, place)
    return None


def _unmarked(text: str) -> str:
    return STRAY_MARK.sub("", CITATION.sub("", ENTITY.sub(r"\1", text)))
