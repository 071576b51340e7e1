"""Find a model's files, in a folder or on the Hugging Face hub."""

import errno
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import httpx2
from huggingface_hub import constants, errors, get_cached_repo_tree, hf_hub_download, snapshot_download
from safetensors import SafetensorError, safe_open

from scriptsim.errors import ModelError
from scriptsim.models.protocol import Checkpoint
from scriptsim.models.providers import provider_of
from scriptsim.plugin.calling import blamed_on

Patterns = tuple[str, ...]

# Configuration, tokeniser and safetensors weights: never code or pickles.
DESCRIBING = ("*.json", "*.txt", "*.jinja", "*.model")
WANTED = (*DESCRIBING, "model*.safetensors")
VOCABULARIES = ("tokenizer.json", "tekken.json", "vocab.*", "*.model")
INDEX = "model.safetensors.index.json"
READ_JSON = {"config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "vocab.json", INDEX}
FINGERPRINT_BLOCK, FINGERPRINT_SAMPLES = 4096, 256

# The hub's Xet client raises RuntimeError, a page in place of JSON ValueError, and a SOCKS proxy ImportError.
FAILURES = (
    OSError,
    httpx2.HTTPError,
    httpx2.InvalidURL,
    errors.XetDownloadError,
    RuntimeError,
    ValueError,
    ImportError,
)


def locate(name: str, revision: str | None = None) -> Checkpoint:
    """Find the model, downloading it if need be. `revision` pins a hub model; a folder is taken as it is.

    Of a model on a server there is only the tokeniser to find, and it is not pinned.
    """
    try:
        if found := provider_of(name):
            with blamed_on(found):
                name = found.cls().tokenizer(name.partition(":")[2])
            return _from_folder(name, DESCRIBING) or _from_hub(name, None, DESCRIBING)
        return _from_folder(name, WANTED) or _from_hub(name, revision)
    except OSError as error:
        raise ModelError(f"cannot read the model {name}: {error}") from error


def has_weights(folder: Path) -> bool:
    return any(_matching(folder, ("model*.safetensors",)))


def has_vocabulary(folder: Path) -> bool:
    return any(_matching(folder, VOCABULARIES))


def _from_folder(name: str, files: Patterns) -> Checkpoint | None:
    folder = Path(os.path.expanduser(name))
    if not folder.is_dir() and (folder.is_absolute() or name.startswith(".")):
        raise ModelError(f"no model folder {name}. Give a folder that holds config.json, or a hub name.")
    return _checked(Checkpoint(name, folder, _fingerprint(folder, files)), files) if folder.is_dir() else None


@lru_cache(maxsize=64)
def _checked(checkpoint: Checkpoint, files: Patterns) -> Checkpoint:
    for path in _damaged(checkpoint.folder, files, {}):
        raise ModelError(f"{path} is damaged or cut short. Copy or save it again.")
    if lack := _lack(checkpoint.folder, files):
        raise ModelError(f"{checkpoint.name} {lack}")
    return checkpoint


@lru_cache(maxsize=64)
def _from_hub(name: str, revision: str | None, files: Patterns = WANTED) -> Checkpoint:
    """The cache is shared with other programs, which may have fetched only a part of the model."""
    folder, sizes = None, {}
    with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
        folder = _snapshot(name, revision, files, offline=True)
    if not folder or _lack(folder, files) or not has_vocabulary(folder):
        with _downloading(name, f"the model {name} is not on disk, or not whole,"):
            folder = _snapshot(name, revision, files, offline=False)
    with suppress(errors.CachedRepoTreeNotFoundError):
        sizes = {file.path: file.size for file in get_cached_repo_tree(name, revision=folder.name)}
    for path in _damaged(folder, files, sizes):
        with _downloading(name, f"{path} is damaged or cut short,"):
            hf_hub_download(name, path.name, revision=folder.name, force_download=True)
    lack = _lack(folder, files)
    if not sizes and (lack or not has_vocabulary(folder)):  # a download that fails falls back on what is there
        lack = "is not whole, and the hub did not give the rest. Check the network, or run `hf auth login`."
    if lack:
        raise ModelError(f"{name}, in {folder}, {lack}")
    return Checkpoint(name, folder, folder.name)


def _snapshot(name: str, revision: str | None, files: Patterns, *, offline: bool) -> Path:
    return Path(
        snapshot_download(
            name, revision=revision, allow_patterns=list(files), ignore_patterns=["*/*"], local_files_only=offline
        )
    )


@contextmanager
def _downloading(name: str, need: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise ModelError(f"the model {name} is gated. Accept its terms on the hub, then `hf auth login`.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        advice = "Check the name. If it is private, run `hf auth login`."
        raise ModelError(f"no model {name!r}, as a folder or on the hub. {advice}") from error
    except errors.RevisionNotFoundError as error:
        raise ModelError(f"the hub no longer has the revision of {name} that the run was made with.") from error
    except FAILURES as error:
        raise ModelError(f"{need} and could not be downloaded{_why(error)}") from error


def _why(error: BaseException) -> str:
    if isinstance(error, errors.LocalEntryNotFoundError | ValueError):
        error = error.__cause__ or error
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
    if any(
        os.strerror(code) in cause for code in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.ENOTDIR)
    ):
        return f" into {constants.HF_HUB_CACHE}: {cause}. Check the disk, or set HF_HOME to another folder."
    hub = constants.ENDPOINT.rpartition("@")[2]
    if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403):
        return f": {hub} refused ({error.response.status_code}). Check HF_TOKEN, or run `hf auth login`."
    return f" from {hub}: {cause}. Check the name and the network and try again, or give a folder."


def _matching(folder: Path, files: Patterns) -> list[Path]:
    return sorted({path for pattern in files for path in folder.glob(pattern) if path.is_file()})


def _lack(folder: Path, files: Patterns) -> str | None:
    if not (folder / "config.json").is_file():
        return "is not a transformers model: it has no config.json."
    if files == DESCRIBING or (folder / "model.safetensors").is_file():
        return None
    if not has_weights(folder):
        return (
            "has no safetensors weights. Pickled weights can run code, so they are never loaded: "
            "convert them with `save_pretrained`."
        )
    try:
        shards = sorted(map(str, json.loads((folder / INDEX).read_bytes())["weight_map"].values()))
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return f"has neither model.safetensors nor a sound {INDEX}."
    return next(
        (f"lacks {shard}. Download or copy it again." for shard in shards if not (folder / shard).exists()), None
    )


def _damaged(folder: Path, files: Patterns, sizes: dict[str, int]) -> Iterator[Path]:
    """`sizes` are the hub's. A file of another size that still parses has been edited, and is left alone."""
    for path in _matching(folder, files):
        if (size := path.stat().st_size) == sizes.get(path.name):
            continue
        try:
            if path.suffix == ".safetensors":
                safe_open(path, "numpy")
            elif path.name in READ_JSON:
                json.loads(path.read_bytes())
            elif size < sizes.get(path.name, 0):
                yield path
        except (SafetensorError, ValueError):
            yield path


def _fingerprint(folder: Path, files: Patterns) -> str:
    """Stand in for a revision: a hash of the small files whole, and of evenly spaced blocks of the weights."""
    digest = hashlib.sha256()
    for path in _matching(folder, files):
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
