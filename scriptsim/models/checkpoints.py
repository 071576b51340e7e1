"""Find a model's files, in a folder or on the Hugging Face hub."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import httpx2
from huggingface_hub import errors, snapshot_download

from scriptsim.errors import ModelError
from scriptsim.models.protocol import Checkpoint
from scriptsim.models.providers import provider_of
from scriptsim.plugin.calling import blamed_on

# Configuration, tokeniser and safetensors weights: never code or pickles.
DESCRIBING = ["*.json", "*.txt", "*.jinja", "*.model"]
WANTED = [*DESCRIBING, "model*.safetensors"]
FINGERPRINT_BLOCK, FINGERPRINT_SAMPLES = 4096, 256


def locate(name: str, revision: str | None = None) -> Checkpoint:
    """Find the model, downloading it if need be. `revision` pins a hub model; a folder is taken as it is.

    Of a model on a server there is only the tokeniser to find, and it is not pinned.
    """
    if found := provider_of(name):
        with blamed_on(found):
            return _tokenizer(found.cls().tokenizer(name.partition(":")[2]))
    if folder := _folder(name):
        _check_files(name, folder)
        return Checkpoint(name, folder, _fingerprint(folder))
    return _from_hub(name, revision)


def has_weights(folder: Path) -> bool:
    return any(folder.glob("model*.safetensors"))


def _folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    if not folder.is_dir() and (folder.is_absolute() or name.startswith(".")):
        raise ModelError(f"no model folder {name}. Give a folder that holds config.json, or a hub name.")
    return folder if folder.is_dir() else None


def _tokenizer(name: str) -> Checkpoint:
    own = _folder(name)
    folder = own or _on_disk(name, None, DESCRIBING) or _download(name, None, DESCRIBING)
    _check_files(name, folder, weights=False)
    return Checkpoint(name, folder, _fingerprint(folder, DESCRIBING) if own else folder.name)


@lru_cache(maxsize=64)
def _from_hub(name: str, revision: str | None) -> Checkpoint:
    folder = _on_disk(name, revision, WANTED)
    folder = folder if folder and has_weights(folder) else _download(name, revision, WANTED)
    _check_files(name, folder)
    return Checkpoint(name, folder, folder.name)


def _snapshot(name: str, revision: str | None, files: list[str], *, offline: bool) -> Path:
    return Path(
        snapshot_download(
            name, revision=revision, allow_patterns=files, ignore_patterns=["*/*"], local_files_only=offline
        )
    )


def _on_disk(name: str, revision: str | None, files: list[str]) -> Path | None:
    with suppress(errors.LocalEntryNotFoundError, errors.IncompleteSnapshotError, errors.HFValidationError):
        return _snapshot(name, revision, files, offline=True)
    return None


def _download(name: str, revision: str | None, files: list[str]) -> Path:
    try:
        return _snapshot(name, revision, files, offline=False)
    except errors.GatedRepoError as error:
        raise ModelError(f"the model {name} is gated. Accept its terms on the hub, then `hf auth login`.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise ModelError(f"no model {name!r}, as a folder or on the hub. Check the name.") from error
    except (OSError, httpx2.HTTPError) as error:
        cause = str(error.__cause__ or error).strip().splitlines() or [type(error).__name__]
        raise ModelError(
            f"the model {name!r} is not on disk and could not be downloaded. "
            f"Check its name and the network, or give a folder. The cause: {cause[0]}"
        ) from error


def _check_files(name: str, folder: Path, *, weights: bool = True) -> None:
    if not (folder / "config.json").is_file():
        raise ModelError(f"{name} is not a transformers model: it has no config.json.")
    if weights and not has_weights(folder):
        raise ModelError(
            f"{name} has no safetensors weights. Pickled weights can run code, so they are never loaded: "
            "convert them with `save_pretrained`."
        )


def _fingerprint(folder: Path, files: list[str] = WANTED) -> str:
    """Stand in for a revision: a hash of the small files whole, and of evenly spaced blocks of the weights."""
    digest = hashlib.sha256()
    for path in sorted({path for pattern in files for path in folder.glob(pattern) if path.is_file()}):
        size = path.stat().st_size
        digest.update(f"{path.name}:{size}".encode())
        if path.suffix != ".safetensors":
            digest.update(path.read_bytes())
            continue
        with path.open("rb") as weights:
            for start in range(0, size, max(FINGERPRINT_BLOCK, size // FINGERPRINT_SAMPLES)):
                weights.seek(start)
                digest.update(weights.read(FINGERPRINT_BLOCK))
    return f"sha256:{digest.hexdigest()[:32]}"
