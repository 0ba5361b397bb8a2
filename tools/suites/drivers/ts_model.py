"""Fits a PaddleTS model on made-up series, reloads it and predicts: `ts_model.py NAME [PREFIX]`.

With a prefix, the model is also exported there.
"""

import inspect
import sys

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from paddlets import TSDataset
from paddlets.models import anomaly, forecasting
from paddlets.models.classify.dl import cnn, inception_time
from paddlets.models.model_loader import load

#: Each model takes those of these settings that it has.
SETTINGS = {
    "in_chunk_len": 32, "batch_size": 16, "max_epochs": 1, "seed": 1,
    "sampling_stride": 2, "c_in": 3, "c_out": 3, "d_model": 16, "d_ff": 16, "ffn_channels": 16,
    "n_heads": 2, "factor": 3, "seg_len": 4, "win_size": 2, "label_len": 8, "layer_widths": 32,
    "top_k": 2, "num_kernels": 2, "p_hidden_dims": [8, 8],
    "block_out_size": 16, "block_depth": 3, "num_samples": 5,
}  # fmt: skip
CALENDAR = ["hour", "day", "weekday", "month"]


def table(rows: int, seed: int = 0) -> pd.DataFrame:
    time = pd.date_range("2020-01-01", periods=rows, freq="h")
    waves = np.sin(np.arange(rows)[:, None] / [2.0, 3.0, 5.0])
    values = waves + np.random.default_rng(seed).normal(0, 0.3, waves.shape)
    calendar = {x: np.float32(getattr(time, x) / 31) for x in CALENDAR}
    return pd.DataFrame(values.astype("float32"), columns=list("abc")).assign(time=time, **calendar)


def build(kind: type, **more: object) -> object:
    names = inspect.signature(kind).parameters
    return kind(**{name: x for name, x in SETTINGS.items() if name in names} | more)


def series(rows: int, seed: int = 0, **columns: list[str] | None) -> TSDataset:
    return TSDataset.load_from_dataframe(table(rows, seed), time_col="time", **columns)


def main(name: str, prefix: str | None = None) -> ArrayLike:
    targets = list("abc")
    if hasattr(forecasting, name):
        model = build(getattr(forecasting, name), out_chunk_len=8)
        # Paddle refuses to export a model with an input that it does not use.
        data = series(128, target_cols=targets, known_cov_cols=None if prefix else CALENDAR)
        model.fit(data)
        data, _ = data.split(100)
    elif hasattr(anomaly, name):
        model = build(getattr(anomaly, name))
        data = series(128, feature_cols=targets)
        model.fit(data)
    else:
        model = build(getattr(cnn, name, None) or getattr(inception_time, name))
        data = [series(48, seed, target_cols=targets) for seed in range(32)]
        model.fit(data, np.arange(32) % 2)
        return model.predict_proba(data)
    model.save(name)
    if prefix:
        model.save(prefix, network_model=True, dygraph_to_static=True)
    if hasattr(anomaly, name):
        return []  # Most of these fail to put their scores in a table, on any framework.
    forecast = load(name).predict(data).to_numpy()
    return forecast.shape if name == "DeepARModel" else forecast  # That one's are samples.


if __name__ == "__main__":
    RESULTS = [main(*sys.argv[1:])]
