"""An edited model has a name of its own, like `gpt2+ablate-3fa2c1d0`, so that it is never taken for the plain one."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any


def edited_name(name: str, edits: Sequence[Mapping[str, Any]]) -> str:
    kinds = dict.fromkeys(re.sub(r"\W", "_", edit["name"]) for edit in edits)
    return f"{name}+{'-'.join(kinds)}-{hashlib.sha256(json.dumps(edits).encode()).hexdigest()[:8]}"


def unedited_name(name: str) -> str:
    return re.sub(r"\+[\w-]+-[0-9a-f]{8}$", "", name)
