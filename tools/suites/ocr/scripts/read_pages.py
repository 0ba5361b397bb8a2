"""Reads pages with the `paddleocr` package, version 2 or 3, from models in local folders.

    python read_pages.py PAGES DICTIONARY DETECTOR RECOGNIZER CLASSIFIER

Its last line is JSON: the package's version, and the texts of each page.
"""

import json
import os
import sys
from pathlib import Path

import paddleocr

import paddle.inference


def version_2(pages: list[str], dictionary: str, *folders: str) -> list[list[str]]:
    for folder in folders:
        # The package downloads a model unless both files are there, though it reads inference.json.
        if not Path(folder, "inference.pdiparams").exists():
            raise FileNotFoundError(f"{folder} has no inference.pdiparams")
        Path(folder, "inference.pdmodel").touch()
    if os.environ.get("FRAMEWORK") == "paddle":
        # PaddlePaddle 3.3.1 fails on this call of the package's, and with oneDNN, left on there.
        paddle.inference.Config.enable_memory_optim = paddle.inference.Config.disable_mkldnn
    names = "det_model_dir", "rec_model_dir", "cls_model_dir"
    reader = paddleocr.PaddleOCR(
        **dict(zip(names, folders, strict=True)),
        rec_char_dict_path=dictionary,
        use_angle_cls=True,
        drop_score=0,
        cpu_threads=1,
    )
    return [[text for _, (text, _) in reader.ocr(page)[0] or ()] for page in pages]


def version_3(pages: list[str], dictionary: str, *folders: str) -> list[list[str]]:
    reader = paddleocr.PaddleOCR(
        text_detection_model_name="PP-OCRv5_mobile_det",
        text_detection_model_dir=folders[0],
        text_recognition_model_name="PP-OCRv5_mobile_rec",
        text_recognition_model_dir=folders[1],
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
        enable_mkldnn=False,  # PaddlePaddle 3.3.1 cannot run the detector with oneDNN.
        cpu_threads=1,
    )
    return [result["rec_texts"] for result in reader.predict(pages)]


if __name__ == "__main__":
    read = version_2 if paddleocr.__version__.startswith("2.") else version_3
    texts = read(sorted(map(str, Path(sys.argv[1]).iterdir())), *sys.argv[2:])
    print(json.dumps([paddleocr.__version__, texts]))
