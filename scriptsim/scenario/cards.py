"""Character cards (V1, V2 and V3; JSON, PNG or .charx), as a member of a cast or as a whole scenario."""

import base64
import binascii
import io
import logging
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scriptsim.errors import FileError
from scriptsim.files.disk import decoded, read_bytes, read_text, unzipped
from scriptsim.files.json_values import json_values
from scriptsim.plugin.options import Fault, match_name
from scriptsim.scenario.source import beside
from scriptsim.script.display import printable
from scriptsim.script.log import HUMAN

SUFFIXES = (".png", ".charx", ".json")
MAX_BYTES = 50_000_000
MAX_PIXELS = 50_000_000
USER = "User"
CHAT_TURNS = 10_000
CHAT: dict[str, Any] = {
    "format": "chatml",
    "decoder": {"min_p": 0.1, "temperature": 0.8, "min_tokens": 4},
    "limits": {"tokens_per_turn": 120},
}
CARD_KEYS = {"spec", "first_mes", "personality", "mes_example", "char_name"}
OLD_NAMES = {
    "char_name": "name",
    "char_persona": "description",
    "world_scenario": "scenario",
    "char_greeting": "first_mes",
    "example_dialogue": "mes_example",
}
NEVER_USED = {
    "character_book": "lorebook",
    "alternate_greetings": "alternate greetings",
    "group_only_greetings": "group greetings",
    "post_history_instructions": "post-history instructions",
    "creator_notes": "creator's notes",
    "depth_prompt": "depth prompt",
    "regex_scripts": "regex scripts",
    "talkativeness": "talkativeness",
    "assets": "assets",
}
ONLY_ALONE = {"scenario": "scenario", "first_mes": "greeting"}
PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}|<(bot|char|user)>", re.IGNORECASE)
EXAMPLE_CUE = re.compile(r"^[ \t]*(<start>|(?:\{\{(?:char|user)\}\}|<(?:bot|char|user)>)[ \t]*:)", re.I | re.M)

_log = logging.getLogger("scriptsim")


@dataclass(frozen=True)
class Card:
    file: str
    fields: Mapping[str, Any]

    @property
    def name(self) -> str:
        return " ".join(self._raw("nickname").split() or self._raw("name").split())

    def speaker_among(self, speakers: Sequence[str], wanted: str) -> str:
        if wanted:
            return match_name("speaker", wanted, speakers)
        names = {self.name.casefold(), " ".join(self._raw("name").split()).casefold()}
        for speaker in speakers:
            if speaker.casefold() in names:
                return speaker
        raise Fault(f"{self.name} is none of its speakers: {', '.join(speakers)}. Use --card SPEAKER={self.file}")

    def member(self, char: str, user: str) -> dict[str, Any]:
        personality = self.text("personality", char, user)
        parts = [self.text("system_prompt", char, user), self.text("description", char, user)]
        persona = "\n\n".join(filter(None, [*parts, personality and f"{char}'s personality: {personality}"]))
        before, *cued = EXAMPLE_CUE.split(self._raw("mes_example"))
        own = [text for cue, text in zip(cued[::2], cued[1::2], strict=True) if "user" not in cue.casefold()]
        return {
            "persona": persona,
            "examples": [line for text in (before, *own) if (line := _filled(text, char, user))],
        }

    def text(self, key: str, char: str, user: str) -> str:
        return _filled(self._raw(key), char, user)

    def tell_unused(self, also: Mapping[str, str]) -> None:
        extensions = self.fields.get("extensions")
        held = {**(extensions if isinstance(extensions, Mapping) else {}), **self.fields}
        if isinstance(prompt := held.get("depth_prompt"), Mapping):
            held["depth_prompt"] = prompt.get("prompt")
        unused = [what for key, what in {**NEVER_USED, **also}.items() if held.get(key)]
        used = ("system_prompt", "description", "personality", "mes_example", *(ONLY_ALONE.keys() - also.keys()))
        left = {found[0] for key in used for found in PLACEHOLDER.finditer(self.text(key, "", ""))}
        if unused := [*unused, *(f"placeholder {text}" for text in sorted(left))]:
            _log.warning(printable(f"note: from {self.file}, scriptsim does not use: {', '.join(unused)}."))

    def _raw(self, key: str) -> str:
        value = self.fields.get(key)
        if not isinstance(value, str | None):
            raise FileError(f"{self.file}: the card's {key} should be text.")
        return (value or "").replace("\r\n", "\n").encode(errors="replace").decode()


def is_card(path: Path) -> bool:
    if path.suffix.casefold() != ".json":
        return path.suffix.casefold() in SUFFIXES
    fields = _json(read_text(path, MAX_BYTES), path.name)
    return isinstance(fields, dict) and "cast" not in fields and not CARD_KEYS.isdisjoint(fields)


def scenario_of(path: Path) -> dict[str, Any]:
    """A scene between the card's character and `User`."""
    card = read_card(path)
    card.tell_unused({})
    char, user = card.name, USER if card.name.casefold() != USER.casefold() else "Visitor"
    greeting = card.text("first_mes", char, user)
    return CHAT | {
        "name": char,
        "setting": card.text("scenario", char, user),
        "cast": {user: {}, char: card.member(char, user)},
        "opening": [{char: greeting}] if greeting else [],
    }


class Casting:
    """Makes imported conversations into chats between cards, each `FILE` or `SPEAKER=FILE`, and a person."""

    def __init__(self, files: Sequence[str], person: str | None) -> None:
        self._person = person
        self._cards: list[tuple[str, Card]] = []
        for given in files:
            speaker, _, file = given.partition("=") if "=" in given and not Path(given).exists() else ("", "", given)
            card = read_card(Path(file))
            card.tell_unused({})
            self._cards.append((speaker, card))

    def scenario(self, speakers: Sequence[str], setting: str) -> dict[str, Any]:
        cards = {card.speaker_among(speakers, wanted): card for wanted, card in self._cards}
        others = [name for name in speakers if name not in cards] or [self._person or USER]
        if len(others) > 1 and self._person is None:
            raise Fault(f"which of {', '.join(others)} are you? Say so with --as.")
        person = match_name("speaker without a card", self._person or others[0], others)
        cast = {name: cards[name].member(name, person) if name in cards else {} for name in (*speakers, *others)}
        settings = (card.text("scenario", name, person) for name, card in cards.items())
        return CHAT | {
            "setting": "\n\n".join(dict.fromkeys(filter(None, [setting, *settings]))),
            "cast": cast | {person: {"author": HUMAN}},
            "limits": CHAT["limits"] | {"turns": CHAT_TURNS},
        }


def with_cards(cast: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Fill in each member that has a `card`, or is named as one. `{{user}}` is another, with no card if possible."""
    cards = {}
    for name, member in cast.items():
        file = member.get("card") if isinstance(member, Mapping) else None
        if file := file or (name if name.casefold().endswith(SUFFIXES) else None):
            try:
                cards[name] = read_card(beside(folder, str(file)))
            except (FileError, Fault) as error:
                raise Fault(str(error), name, "card") from None
    names = {name: cards[name].name if name in cards and "card" not in cast[name] else name for name in cast}
    labels = {
        name: names[name] if cast[name]["label"] == name else cast[name]["label"]
        for name in cast
        if isinstance(cast[name], Mapping) and "label" in cast[name]
    }
    filled = {}
    for name, member in cast.items():
        if card := cards.get(name):
            card.tell_unused(ONLY_ALONE)
            others = sorted((other for other in cast if other != name), key=lambda other: other in cards)
            char, user = (str(labels.get(one, one)) for one in (name, others[0] if others else USER))
            member = card.member(char, user) | {
                key: value for key, value in member.items() if key not in ("card", "label")
            }
            member |= {"label": char} if name in labels else {}
        if names[name] in filled:
            raise Fault(f"two speakers are called {names[name]!r}. Name one, as in `Twin: {{card: FILE}}`.", name)
        filled[names[name]] = member
    return filled


def read_card(path: Path) -> Card:
    suffix = path.suffix.casefold()
    if suffix == ".charx":
        data = next((data for name, data in unzipped(path, ["card.json"], MAX_BYTES) if "/" not in name), None)
        if data is None:
            raise FileError(f"{path.name}: this archive has no card.json.")
    else:
        data = _from_png(path) if suffix == ".png" else read_bytes(path, MAX_BYTES)
    fields = _json(decoded(data, path.name), path.name)
    if isinstance(fields, dict):
        fields = fields["data"] if isinstance(fields.get("data"), dict) else fields
        card = Card(path.name, {OLD_NAMES[key]: fields[key] for key in OLD_NAMES if key in fields} | fields)
        if card.name:
            return card
    raise FileError(f"{path.name}: this is not a character card, as it has no name.")


def _from_png(path: Path) -> bytes:
    from PIL import Image, PngImagePlugin, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(read_bytes(path, MAX_BYTES)), formats=["PNG"])
        assert isinstance(image, PngImagePlugin.PngImageFile)
        if image.width * image.height * image.n_frames > MAX_PIXELS:
            raise Image.DecompressionBombError
        chunks = {key.casefold(): text for key, text in image.text.items()}
    except Image.DecompressionBombError:
        raise FileError(f"{path.name}: a card's image may have at most {MAX_PIXELS:,} pixels.") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = "it is another kind of file" if isinstance(error, UnidentifiedImageError) else error
        raise FileError(f"{path.name}: this is not a sound PNG: {cause}.") from None
    if not (text := chunks.get("ccv3") or chunks.get("chara")):
        raise FileError(f"{path.name}: this image holds no card. Sites and editors often strip it; get the original.")
    try:
        return base64.b64decode(f"{text}==")
    except (binascii.Error, ValueError):
        raise FileError(f"{path.name}: the card in this image is damaged.") from None


def _json(text: str, name: str) -> Any:
    return next((value for _, value in json_values(text, name)), None)


def _filled(text: str, char: str, user: str) -> str:
    def fill(found: re.Match[str]) -> str:
        name, _, options = (found[1] or found[2] or "").strip().partition(":")
        if (name := name.casefold()) in ("random", "pick"):
            return re.split(r"::|(?<!\\),", options.removeprefix(":"))[0].replace("\\,", ",").strip()
        if name.startswith("//") or name in ("comment", "hidden_key", "original"):
            return ""
        return {"char": char, "bot": char, "user": user}.get(name, found[0])

    return PLACEHOLDER.sub(fill, text).strip()
