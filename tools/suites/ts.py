"""PaddleTS's jobs. They use its API, so its source folder is optional."""

from functools import partial

from .jobs import HERE, Context, Job
from .lockstep import PREDICT, Case, Lockstep

DRIVER = HERE / "drivers/ts_model.py"
#: The models that work on Paddle 3.3.
MODELS = """
    AutoEncoder CNNClassifier Crossformer DLinearModel DLinear_AD DeepARModel
    InceptionTimeClassifier InformerModel LSTNetRegressor MLPRegressor MTADGAT NBEATSModel
    NHiTSModel NLinearModel NLinear_AD NonStationary_AD Nonstationary_Transformer PatchTSTModel
    PatchTST_AD RLinearModel RLinear_AD RNNBlockRegressor SCINetModel TCNRegressor TiDE
    TimesNetModel TimesNet_AD TransformerModel VAE
"""


def fit_and_export(context: Context, model: str) -> str:
    cases = {
        "fit": Case([DRIVER, model, "exported"]),
        "predict": Case([PREDICT, "exported", "float32:2,32,3"]),
    }
    return Lockstep(context).check(cases, deployed="predict")


def models(context: Context) -> str:
    preload = ["paddlets.models.forecasting", "paddlets.models.anomaly"]
    cases = {name: Case([DRIVER, name], tolerance=1e-2) for name in MODELS.split()}
    return Lockstep(context, preload).survey(cases)


JOBS: dict[str, Job] = {
    "lstnet": partial(fit_and_export, model="LSTNetRegressor"),
    "autoencoder": partial(fit_and_export, model="AutoEncoder"),
    "models": models,
}
