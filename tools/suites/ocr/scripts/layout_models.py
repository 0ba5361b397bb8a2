"""Stands in for PaddleNLP's downloads: `layout_models.py FOLDER...`.

It puts small vocabularies in PaddleNLP's cache, and saves a narrow model in each folder, whose
name is that of a PaddleOCR backbone and its mode, such as LayoutXLMForSer-vi.
"""

import string
import sys
from pathlib import Path

import sentencepiece
from paddlenlp import transformers

import paddle

HEADS = {"Ser": "TokenClassification", "Re": "RelationExtraction"}
SIZES = {"hidden_size": 48, "coordinate_size": 8, "shape_size": 8, "intermediate_size": 64}
LETTERS = string.ascii_lowercase + string.digits


def cached(name: str) -> Path:
    folder = Path.home() / ".paddlenlp/models" / f"{name}-base-uncased"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_vocabularies() -> None:
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{x}" for x in LETTERS)]
    for name in "layoutlm", "layoutlmv2":
        (cached(name) / "vocab.txt").write_text("\n".join(tokens))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([LETTERS]),
        model_prefix=str(cached("layoutxlm") / "sentencepiece.bpe"),
        model_type="char",
    )


def save_model(folder: Path) -> None:
    backbone, mode = folder.name.split("-")
    family, head = backbone.split("For")
    config = getattr(transformers, f"{family}Config")(
        vocab_size=100, num_hidden_layers=9, num_labels=7, use_visual_backbone=mode != "vi", **SIZES
    )
    getattr(transformers, f"{family}For{HEADS[head]}")(config).save_pretrained(str(folder))


if __name__ == "__main__":
    paddle.seed(0)
    write_vocabularies()
    for folder in sys.argv[1:]:
        save_model(Path(folder))
