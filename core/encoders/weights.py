"""Finding pretrained weights: a local folder, then the download cache, then Hugging Face."""

import errno
import hashlib
import os
from pathlib import Path

from core.errors import ModelError

FOLDER_VARIABLE = "FEWSIGHT_WEIGHTS"
WEIGHTS = "model.safetensors"
_LONGEST_TIMEOUT = 86_400  # seconds


class MissingFileError(ModelError):
    """The folder or repository lacks the file."""


def file_on_disk(repository: str, filename: str, revision: str | None = None) -> Path | None:
    if local := _in_folder(repository, filename):
        return local if local.is_file() else None
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, filename, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


def find_file(repository: str, filename: str = WEIGHTS, revision: str | None = None) -> Path:
    """The network is touched only if the file is not on disk."""
    import huggingface_hub.constants

    if local := _in_folder(repository, filename):
        if not local.is_file():
            page = _page(repository, revision)
            raise MissingFileError(f"{local} is missing. Download it from {page}.")
        return local
    # A timeout of weeks, as is set to mean "never", overflows in the client's connect.
    constants = huggingface_hub.constants
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT)
    try:
        return file_on_disk(repository, filename, revision) or Path(
            huggingface_hub.hf_hub_download(repository, filename, revision=revision)
        )
    except Exception as error:
        raise _explained(error, repository, filename, revision) from error


def fingerprint_of_file(weights: Path, settings: dict[str, object] | None = None) -> str:
    with weights.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    if settings:
        digest.update(repr(sorted(settings.items())).encode())
    return digest.hexdigest()[:16]


def _in_folder(repository: str, filename: str) -> Path | None:
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder, repository.split("/")[-1], filename) if folder else None


def _page(repository: str, revision: str | None = None) -> str:
    return f"https://huggingface.co/{repository}" + f"/tree/{revision}" * bool(revision)


def _explained(
    error: Exception, repository: str, filename: str, revision: str | None
) -> ModelError:
    from huggingface_hub import errors

    # The client calls most refusals a lost connection, and keeps the real answer as the cause.
    cause = error.__cause__ if isinstance(error.__cause__, errors.HfHubHTTPError) else error
    sign_in = "sign in with `hf auth login` or set HF_TOKEN"
    by_hand = (
        f"copy the model's {WEIGHTS} and .json files from {_page(repository, revision)} into "
        f"FOLDER/{repository.split('/')[-1]}/ and name that folder with --weights or "
        f"{FOLDER_VARIABLE}"
    )
    match cause:
        case errors.RemoteEntryNotFoundError():
            only = " Weights in other formats are not read." * (filename == WEIGHTS)
            return MissingFileError(f"{repository} has no {filename}.{only}")
        case errors.GatedRepoError():
            advice = f"It is gated: ask for access at {_page(repository)}, then {sign_in}"
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            advice = f"Hugging Face has no public model of that name. If it is private, {sign_in}"
        case errors.RevisionNotFoundError():
            advice = f"It has no revision {revision}"
        case errors.HfHubHTTPError(response=response) if response.status_code in (401, 403):
            advice = (
                f"Hugging Face, or a proxy on the way, refused it (HTTP {response.status_code}). "
                f"If you use a token, check it; or {by_hand}"
            )
        case errors.HfHubHTTPError(response=response):
            advice = f"The server answered HTTP {response.status_code}. Try later, or {by_hand}"
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EACCES | errno.EROFS):
            advice = f"It can't be saved ({cause.strerror}). Set HF_HOME to a folder with room"
        case _:
            advice = f"Connect to the internet for this first use, or {by_hand}"
    return ModelError(f"{repository} can't be downloaded. {advice}.")
