"""An option that names a text file."""

import hashlib
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, model_validator

from scriptsim.errors import FileError
from scriptsim.files.disk import read_text, write_file
from scriptsim.plugin.options import Fault, Options, is_blank

MAX_BYTES = 200_000_000


class TextFile(Options):
    """A file that is copied to a cache as the scenario loads. The run stores its hash, and never reads the file."""

    file: str
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, str) or is_blank(data):
            return data
        if not (info.context and info.context.find_file):
            raise Fault("only a scenario file can name a text file. In Python, give scriptsim.TextFile.of(path).")
        try:
            return cls.of(info.context.find_file(data)).model_dump()
        except FileError as error:
            raise Fault(str(error)) from None

    @classmethod
    def of(cls, path: str | PathLike[str]) -> "TextFile":
        data = read_text(Path(path), MAX_BYTES).encode()
        digest = hashlib.sha256(data).hexdigest()
        if not (copy := _cached(digest)).is_file() or copy.stat().st_size != len(data):
            write_file(copy, data)
        return cls(file=Path(path).name, sha256=digest)

    def read(self) -> str:
        if not _cached(self.sha256).is_file():
            raise FileError(f"this machine has no copy of {self.file}. Run a scenario that names it.")
        return read_text(_cached(self.sha256), MAX_BYTES)


def _cached(digest: str) -> Path:
    from huggingface_hub import cached_assets_path

    try:
        return cached_assets_path("scriptsim", "texts") / f"{digest}.txt"
    except OSError as error:
        raise FileError(f"cannot make the cache {error.filename}: {error.strerror}. Set HF_HOME.") from error
