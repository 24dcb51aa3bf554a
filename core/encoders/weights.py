"""Finding pretrained weights: a local folder, then the download cache, then Hugging Face."""

import os
from pathlib import Path

from core.errors import ModelError

FOLDER_VARIABLE = "FEWSIGHT_WEIGHTS"


def find_file(repository: str, filename: str = "model.safetensors") -> Path:
    """The network is touched only if the file is not on disk."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        local = Path(folder, repository.split("/")[-1], filename)
        if not local.is_file():
            raise ModelError(
                f"{local} is missing. Download it from https://huggingface.co/{repository}."
            )
        return local
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, filename)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, filename))
    except Exception as error:
        raise ModelError(
            f"The model's weights can't be downloaded ({type(error).__name__}). Connect to the "
            f"internet for this first use, or copy {filename} from "
            f"https://huggingface.co/{repository} into FOLDER/{repository.split('/')[-1]}/ and "
            f"name that folder with --weights or {FOLDER_VARIABLE}."
        ) from error
