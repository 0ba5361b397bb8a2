"""Finding a pretrained model's files."""

from pathlib import Path


def model_file(model: str, name: str) -> str:
    """A file of a local folder, or else of the repository of that name on Hugging Face."""
    if Path(model).is_dir():
        return str(Path(model, name))
    from huggingface_hub import hf_hub_download

    return hf_hub_download(model, name)
