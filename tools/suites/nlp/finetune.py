"""Fine-tunes BERT with PaddleNLP's Trainer, on whichever `paddle` is installed.

    python tools/suites/nlp/finetune.py FOLDER

The folder holds config.json, vocab.txt and model.safetensors of google-bert/bert-base-uncased.
The task is to tell praise from blame. The test has other adjectives, so it needs what BERT knows.
"""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from paddlenlp.data import DataCollatorWithPadding
from paddlenlp.datasets import MapDataset
from paddlenlp.trainer import Trainer, TrainingArguments
from paddlenlp.transformers import BertForSequenceClassification, BertTokenizer
from safetensors.numpy import load_file, save_file

FORMS = ("the {} was {}", "i found this {} {}", "that {} is really {}")
THINGS = ("film", "meal", "hotel", "book")
TRAINING = "bad awful poor boring horrible ugly", "good great excellent lovely superb pleasant"
TEST = "terrible dull dreadful lousy", "wonderful brilliant delightful fantastic"


def renamed(source: Path, target: str) -> None:
    """Copy the model. PaddleNLP's converter does not know its names for a norm's weights."""
    arrays = load_file(source / "model.safetensors")
    arrays = {
        x.replace(".gamma", ".weight").replace(".beta", ".bias"): y for x, y in arrays.items()
    }
    save_file(arrays, f"{target}/model.safetensors", {"format": "np"})
    shutil.copy(source / "config.json", target)


def sentences(tokenizer: Any, adjectives: tuple[str, str]) -> MapDataset:
    return MapDataset(
        [
            {**tokenizer(form.format(thing, adjective)), "labels": label}
            for label, words in enumerate(adjectives)
            for form, thing, adjective in itertools.product(FORMS, THINGS, words.split())
        ]
    )


def main(source: Path, folder: str) -> None:
    renamed(source, folder)
    tokenizer = BertTokenizer(str(source / "vocab.txt"))
    # Without dropout, and from one head, both frameworks compute the same.
    model = BertForSequenceClassification.from_pretrained(
        folder,
        convert_from_torch=True,
        use_cache=False,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    model.classifier.weight.set_value(
        np.random.default_rng(0).normal(0, 0.02, (768, 2)).astype("f")
    )
    arguments = TrainingArguments(
        folder,
        device="cpu",
        num_train_epochs=1,
        learning_rate=3e-5,
        per_device_eval_batch_size=32,
        save_strategy="no",
        report_to="none",
    )
    trainer = Trainer(
        model,
        args=arguments,
        data_collator=DataCollatorWithPadding(tokenizer),
        train_dataset=sentences(tokenizer, TRAINING),
        eval_dataset=sentences(tokenizer, TEST),
        compute_metrics=lambda x: {"accuracy": np.mean(x.predictions.argmax(-1) == x.label_ids)},
    )
    before, steps, after = trainer.evaluate(), trainer.train().global_step, trainer.evaluate()
    for step, found in ((0, before), (steps, after)):
        print(f"step {step}: loss {found['eval_loss']:.4f}, accuracy {found['eval_accuracy']:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), scratch)
