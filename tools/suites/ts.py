"""PaddleTS's jobs. They use its API, so its source folder is optional."""

from functools import partial

from .jobs import HERE, Context, Job
from .lockstep import PREDICT, Case, Lockstep

DRIVER = HERE / "drivers/ts_model.py"
MODELS = """
    MLPRegressor RNNBlockRegressor LSTNetRegressor NBEATSModel TCNRegressor NHiTSModel
    TransformerModel InformerModel DeepARModel TFTModel SCINetModel NLinearModel DLinearModel
    PatchTSTModel RLinearModel Nonstationary_Transformer Crossformer TiDE TimesNetModel
    AutoEncoder AnomalyTransformer VAE USAD MTADGAT TimesNet_AD DLinear_AD RLinear_AD NLinear_AD
    PatchTST_AD NonStationary_AD TS2Vec CoST CNNClassifier InceptionTimeClassifier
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
    "tcn": partial(fit_and_export, model="TCNRegressor"),
    "autoencoder": partial(fit_and_export, model="AutoEncoder"),
    "models": models,
}
