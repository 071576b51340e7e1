"""A Hugging Face tokeniser as a Vocabulary."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import tokenizers
from huggingface_hub import cached_assets_path

from scriptsim.errors import ModelError
from scriptsim.models.pretrained import load_tokenizer
from scriptsim.models.protocol import Checkpoint

BYTE_FALLBACK = re.compile(r"<0x([0-9A-F]{2})>")


class Tokenizer:
    """Tokenises pieces of a longer text: it adds no prefix space or BOS, and text is never a control token."""

    def __init__(self, checkpoint: Checkpoint, size: int) -> None:
        self._checkpoint, self._name, self._size = checkpoint, checkpoint.name, size
        about = _remembered(checkpoint, size)
        self.bos: str | None = about["bos"]
        self.adds_bos: bool = about["adds_bos"]
        self.controls: dict[str, int] = about["controls"]
        self.eos: list[str] = about["eos"]
        self.token_bytes = [spelling.encode("latin-1") for spelling in about["spellings"]]
        self._pieces = tokenizers.Tokenizer.from_str(about["pieces"])
        self._pieces.encode_special_tokens = True

    @cached_property
    def _pretrained(self) -> Any:
        return load_tokenizer(self._checkpoint)

    def encode(self, text: str) -> list[tuple[int, str]]:
        encoding = self._pieces.encode(text, add_special_tokens=False)
        ids = encoding.ids
        if ids and max(ids) >= self._size:
            raise ModelError(f"the tokeniser of {self._name} gives the id {max(ids)}, which its model does not have.")
        cuts = [0, *(start for start, _ in encoding.offsets[1:]), len(text)]
        return [(id, text[cuts[n] : cuts[n + 1]]) for n, id in enumerate(ids)]

    def render_chat(self, messages: Sequence[Mapping[str, str]]) -> str | None:
        if not self._pretrained.chat_template:
            return None
        try:
            return str(self._pretrained.apply_chat_template([dict(message) for message in messages], tokenize=False))
        except jinja2.TemplateError:
            return None


def _remembered(checkpoint: Checkpoint, size: int) -> Any:
    """The description is kept on disk, as transformers takes seconds to import."""
    source = Path(__file__).read_bytes() + f"{checkpoint.revision} {size} {metadata.version('transformers')}".encode()
    name = f"{hashlib.sha256(source).hexdigest()[:32]}.json"
    with suppress(OSError, ValueError):
        return json.loads((cached_assets_path("scriptsim") / name).read_bytes())
    about = _describe(checkpoint, size)
    with suppress(OSError):
        (cached_assets_path("scriptsim") / name).write_text(json.dumps(about))
    return about


def _describe(checkpoint: Checkpoint, size: int) -> dict[str, Any]:
    pretrained = load_tokenizer(checkpoint)
    if not hasattr(pretrained, "backend_tokenizer"):
        raise ModelError(f"{checkpoint.name} has no tokenizer.json, which scriptsim needs for tokens' offsets.")
    whole = pretrained.backend_tokenizer
    if not whole.get_vocab_size(with_added_tokens=False):
        raise ModelError(f"{checkpoint.name} has no tokeniser files. Save the tokeniser beside the model.")
    pieces = json.loads(whole.to_str())
    pieces.update(post_processor=None, truncation=None, padding=None)
    for stage in ("normalizer", "pre_tokenizer"):
        pieces[stage] = _without_prefix(pieces[stage])

    added = {id: token for id, token in whole.get_added_tokens_decoder().items() if id < size}
    spellings = [whole.id_to_token(id) for id in range(size)]
    # Embedding tables are often padded. An id that spells nothing can only be a control token.
    controls = {token.content: id for id, token in added.items() if token.special} | {
        f"<|unused {id}|>": id for id, spelling in enumerate(spellings) if spelling is None
    }
    token_bytes = _spell(whole, spellings, byte_level='"ByteLevel"' in json.dumps(pieces["decoder"]))
    for spelling, id in [*((token.content, id) for id, token in added.items()), *controls.items()]:
        token_bytes[id] = spelling.encode()
    ends = {pretrained.eos_token, "<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>"}
    return {
        "bos": pretrained.bos_token,
        "adds_bos": pretrained.bos_token is not None and pretrained("a").input_ids[:1] == [pretrained.bos_token_id],
        "controls": controls,
        "eos": [spelling for spelling in controls if spelling in ends],
        "spellings": [spelling.decode("latin-1") for spelling in token_bytes],
        "pieces": json.dumps(pieces),
    }


def _without_prefix(stage: dict[str, Any] | None) -> dict[str, Any] | None:
    """Switch off whatever a normaliser or pre-tokeniser adds to, or strips from, the edges of a text."""
    if stage is None or stage["type"] in ("Prepend", "Strip"):
        return None
    stage = stage | {
        key: off for key, off in (("add_prefix_space", False), ("prepend_scheme", "never")) if key in stage
    }
    for key in ("normalizers", "pretokenizers"):
        if key in stage:
            stage[key] = [kept for part in stage[key] if (kept := _without_prefix(part))]
    return stage


def _spell(tokenizer: Any, spellings: list[str | None], *, byte_level: bool) -> list[bytes]:
    if byte_level:
        from transformers.convert_slow_tokenizer import bytes_to_unicode

        to_byte = {ord(character): byte for byte, character in bytes_to_unicode().items()}
        return [(spelling or "").translate(to_byte).encode("latin-1", "replace") for spelling in spellings]
    # A token decoded alone loses its leading space, so each is decoded after another.
    anchor = tokenizer.encode("a", add_special_tokens=False).ids[-1]
    edge = len(tokenizer.decode([anchor]))
    texts = tokenizer.decode_batch([[anchor, id] for id in range(len(spellings))], skip_special_tokens=False)
    return [
        bytes.fromhex(byte[1]) if (byte := BYTE_FALLBACK.fullmatch(spelling or "")) else text[edge:].encode()
        for spelling, text in zip(spellings, texts, strict=True)
    ]
