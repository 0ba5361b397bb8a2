"""What lies around the models: tokenizers, collators, layers, metrics and Trainer's options."""

from pathlib import Path
from typing import Any

import numpy as np
from paddlenlp import data, layers, losses, metrics, seq2vec, transformers
from paddlenlp.datasets import MapDataset
from tiny import Results, array, build, fill, gradients
from training import fit

import paddle

LENGTHS = [5, 3, 4]


def normal(*shape: int) -> Any:
    return paddle.to_tensor(np.random.default_rng(shape).normal(size=shape), "float32")


def text_to_logits() -> Results:
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] the cat dog sat ##s"
    Path("vocab.txt").write_text("\n".join(words.split()))
    tokenizer = transformers.BertTokenizer("vocab.txt")
    texts = ["The cats sat", "dog", "the dog sat down"]
    inputs = tokenizer(texts, padding=True, return_attention_mask=True, return_tensors="pd")
    loader = paddle.io.DataLoader(
        MapDataset(texts).map(tokenizer),
        batch_size=3,
        collate_fn=data.DataCollatorWithPadding(tokenizer),
    )
    np.testing.assert_array_equal(next(iter(loader))["input_ids"], inputs["input_ids"])
    assert tokenizer.decode(inputs["input_ids"][0], skip_special_tokens=True) == "the cats sat"
    build("bert").save_pretrained("model")
    model = transformers.AutoModelForSequenceClassification.from_pretrained("model")
    return {"logits": array(model(**inputs))}


def crf() -> Results:
    field, lengths = fill(layers.LinearChainCrf(4)), paddle.to_tensor(LENGTHS)
    scores, labels = normal(3, 5, 6), paddle.arange(15).reshape([3, 5]) % 4
    loss = layers.LinearChainCrfLoss(field)(scores, lengths, labels).mean()
    loss.backward()
    best, paths = paddle.text.ViterbiDecoder(field.transitions)(scores, lengths)
    return {"loss": array(loss), "best": array(best), "paths": array(paths)} | {
        "gradients": gradients(field)
    }


def encoders() -> Results:
    x, lengths, found = normal(3, 5, 8), paddle.to_tensor(LENGTHS), {}
    for kind in (seq2vec.LSTMEncoder, seq2vec.GRUEncoder, seq2vec.RNNEncoder):
        model = fill(kind(8, 6, direction="bidirect", pooling_type="mean"))
        found[kind.__name__] = array(model(x, lengths))
    found["cnn"] = array(fill(seq2vec.CNNEncoder(8, 4, (2, 3)))(x))
    found["tcn"] = array(fill(seq2vec.TCNEncoder(8, [4, 4], dropout=0.0))(x))
    return found


def measures() -> Results:
    scores, labels = normal(8, 2), paddle.arange(8).unsqueeze(1) % 2
    found = {"rdrop": array(losses.RDropLoss("mean")(scores, scores.flip(0)))}
    for metric in (metrics.AccuracyAndF1(), metrics.Mcc()):
        metric.update(metric.compute(scores, labels))
        found[type(metric).__name__] = metric.accumulate()
    perplexity = metrics.Perplexity()
    perplexity.update(array(perplexity.compute(normal(2, 4, 2), labels.reshape([2, 4]))))
    return found | {"perplexity": perplexity.accumulate()}


def trainer_with(**arguments: Any) -> Any:
    return lambda: fit(build("llama"), "llama", "run", **arguments)


CASES = {
    "text": text_to_logits,
    "crf": crf,
    "encoders": encoders,
    "measures": measures,
    "reports": trainer_with(
        disable_tqdm=False, skip_memory_metrics=False, skip_profile_timer=False
    ),
    "cosine": trainer_with(lr_scheduler_type="cosine", max_grad_norm=0.0, release_grads=True),
    "adamw_mini": trainer_with(optim="adamw_mini"),
}
