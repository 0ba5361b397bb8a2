"""PaddleOCR's jobs, and those of the `paddleocr` package."""

from functools import partial

from ..jobs import Job
from . import models, package, speed, sweep

JOBS: dict[str, Job] = {
    **{name: partial(models.check, model) for name, model in models.MODELS.items()},
    "configs": sweep.check,
    "package-small": package.small_models,
    "package-v5": package.suite_models,
    "speed-prediction": speed.prediction,
    **{f"speed-training-{name}": partial(speed.training, name) for name in speed.TRAINING},
}
QUICK = ("package-small",)
