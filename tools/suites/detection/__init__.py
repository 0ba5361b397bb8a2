"""PaddleDetection's jobs: five models from training to deployment, and a step of many more."""

from functools import partial

from ..jobs import Job
from . import models, survey

JOBS: dict[str, Job] = {
    **{job: partial(models.check, name=name) for job, name in models.MODELS.items()},
    "architectures": partial(survey.survey, names=survey.ARCHITECTURES),
    "families": partial(survey.survey, names=survey.FAMILIES),
}
