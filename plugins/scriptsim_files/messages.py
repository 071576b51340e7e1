"""Lists of messages with roles: OpenAI's and ShareGPT's."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO, ClassVar

import scriptsim
from scriptsim_files import losses

INSTRUCTIONS = ("system", "developer")
CHAT_ROLES = ("user", "assistant")
TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
NOT_SPEECH = ("tool_calls", "function_call")


def lowered(record: object) -> dict[str, Any]:
    return {str(key).casefold(): value for key, value in record.items()} if isinstance(record, dict) else {}


def text_of(content: object, place: str) -> Generator[scriptsim.Skipped, None, str | None]:
    """The text of a string or a list of parts, if it has any."""
    texts = []
    for part in content if isinstance(content, list) else [] if content is None else [content]:
        fields = lowered(part)
        kind = fields.get("type") or fields.get("content_type") or "text"
        text = fields.get("text", fields.get("refusal")) if fields else part
        if isinstance(text, str | int | float) and kind in (*TEXT_PARTS, "audio_transcription"):
            texts.append(str(text))
        else:
            yield scriptsim.Skipped("part that is not text", place)
    return "\n".join(texts) if texts else None


class Messages(scriptsim.Importer):
    """A first system message is the setting, and later ones are narration. A speaker is its `name`, else its role."""

    lists: ClassVar[tuple[str, ...]]
    role: ClassVar[str]
    content: ClassVar[str]
    renamed: ClassVar[dict[str, str]] = {}

    def recognises(self, file: scriptsim.IncomingFile) -> bool:
        return any(
            self._is_message(message) for _, _, messages in self._conversations(file) for message in messages or ()
        )

    def read(self, file: scriptsim.IncomingFile) -> Iterator[scriptsim.Found]:
        for place, fields, messages in self._conversations(file):
            if messages is None:
                yield scriptsim.Skipped("record with no messages", place)
                continue
            setting, turns = fields.get("system"), list[scriptsim.Said]()
            for number, message in enumerate(map(lowered, messages), 1):
                at = f"{place}{place and ', '}message {number}"
                if not isinstance(message.get(self.role), str):
                    yield scriptsim.Skipped(f"message with no {self.role}", at)
                    continue
                content = message.get(self.content, message.get("text"))
                text = yield from text_of(message.get("refusal") if content is None else content, at)
                if calls := any(map(message.get, NOT_SPEECH)):
                    yield scriptsim.Skipped("tool call", at)
                speaker = self._speaker(message)
                if text is None:
                    yield from [scriptsim.Skipped("message with no text", at)] * (not calls)
                elif speaker is None and setting is None and not turns:
                    setting = text
                else:
                    turns.append(scriptsim.Said(speaker, text))
            yield scriptsim.Conversation(turns, str(fields.get("title") or fields.get("id") or ""), str(setting or ""))

    def _is_message(self, record: object) -> bool:
        fields = lowered(record)
        return self.role in fields and not {self.content, "text", *NOT_SPEECH}.isdisjoint(fields)

    def _conversations(self, file: scriptsim.IncomingFile) -> Iterator[tuple[str, dict[str, Any], list[Any] | None]]:
        if any(self._is_message(record) for _, record in file.records):
            yield "", {}, [record for _, record in file.records]
            return
        for place, record in file.records:
            fields = lowered(record)
            messages = (value for value in (record, *map(fields.get, self.lists)) if isinstance(value, list))
            yield place, fields, next(messages, None)

    def _speaker(self, message: dict[str, Any]) -> str | None:
        name, role = message.get("name"), message[self.role].strip()
        if isinstance(name, str) and name.strip():
            return name
        known = role.casefold() in (*INSTRUCTIONS, *CHAT_ROLES, "tool", *self.renamed)
        role = self.renamed.get(role.casefold(), role.casefold()) if known else role
        return None if role in INSTRUCTIONS else role


class OpenAiImporter(Messages):
    """OpenAI messages: a list, `{"messages": [...]}`, or one of those to each line."""

    priority = 10
    lists, role, content = ("messages", "conversation", "conversations", "input"), "role", "content"


class ShareGpt(Messages):
    """ShareGPT conversations. `human` and `gpt` become `user` and `assistant`."""

    priority = 20
    lists, role, content = ("conversations", "conversation", "items", "messages"), "from", "value"
    renamed = {"human": "user", "gpt": "assistant", "chatgpt": "assistant"}


class OpenAiExporter(scriptsim.Exporter):
    """OpenAI messages. Speakers but `user` and `assistant` get a `name`. The last to speak is the assistant."""

    suffix = ".jsonl"

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        losses.tell_of_headers(run, "openai")
        losses.tell_of_whispers(run, "In openai everyone hears everything")
        turns, setting = run.turns, run.scenario["setting"]
        spoken = [turn.speaker for turn in turns if turn.speaker]
        assistant = (
            "assistant" if "assistant" in spoken else next((one for one in reversed(spoken) if one != "user"), None)
        )
        # An empty one keeps an opening narration from passing for the setting.
        messages = [{"role": "system", "content": setting}] if setting or (turns and not turns[0].speaker) else []
        for turn in turns:
            role = "system" if turn.speaker is None else "assistant" if turn.speaker == assistant else "user"
            named = {"name": turn.speaker} if turn.speaker and turn.speaker not in CHAT_ROLES else {}
            messages.append({"role": role, **named, "content": turn.text})
        file.write(json.dumps({"messages": messages}).encode() + b"\n")
