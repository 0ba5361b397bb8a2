"""Draws pages, words, tables and formulas, and labels them in the formats that PaddleOCR reads."""

import json
import pickle
import string
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

Texts = Callable[[np.random.Generator], str]

FONT = cv2.FONT_HERSHEY_SIMPLEX
LETTERS = list(string.ascii_lowercase + string.digits)
FORMULAS = ("x + 1", "a = b - 2")
CLASSES = ("OTHER", "QUESTION", "ANSWER", "HEADER")


def word(rng: np.random.Generator) -> str:
    return "".join(rng.choice(LETTERS, rng.integers(3, 8)))


def phrase(rng: np.random.Generator) -> str:
    return " ".join(word(rng) for _ in range(rng.integers(1, 4)))


def number(rng: np.random.Generator) -> str:
    return str(rng.integers(10 ** rng.integers(3, 7)) + 100)


def paper(height: int, width: int) -> np.ndarray:
    return np.full((height, width, 3), 255, "uint8")


def write(image: np.ndarray, text: str, x: int, y: int, scale: float) -> list[list[int]]:
    """Draw text whose top left corner is at x and y, and return its corners."""
    (width, height), below = cv2.getTextSize(text, FONT, scale, 2)
    cv2.putText(image, text, (x, y + height), FONT, scale, (20, 20, 20), 2, cv2.LINE_AA)
    right, bottom = x + width, y + height + below
    return [[x, y], [right, y], [right, bottom], [x, bottom]]


def page(
    rng: np.random.Generator, height: int, width: int, texts: Texts
) -> tuple[np.ndarray, list[dict]]:
    """Fill a page with rows of texts, and return it with their labels."""
    image, boxes = paper(height, width), list[dict]()
    for y in range(12, height - 36, 46):
        x = int(rng.integers(8, 40))
        while True:
            text, scale = texts(rng), rng.uniform(0.6, 0.85)
            if x + cv2.getTextSize(text, FONT, scale, 2)[0][0] > width - 8:
                break
            n, points = len(boxes), write(image, text, x, y, scale)
            # In a form, each question is linked to the answer that follows it.
            form = {"id": n, "label": CLASSES[1 + n % 2], "linking": [[n - 1, n]] * (n % 2)}
            boxes.append({"transcription": text, "points": points} | form)
            x = points[1][0] + int(rng.integers(60, 300))
    return image, boxes


def strip(text: str, height: int = 32, width: int | None = None) -> np.ndarray:
    image = paper(height, width or cv2.getTextSize(text, FONT, 0.8, 2)[0][0] + 8)
    write(image, text, 4, height // 2 - 11, 0.8)
    return image


def save(folder: Path, samples: Iterable[tuple[np.ndarray, str]]) -> None:
    """Write images/N.png, and a line for each in labels.txt."""
    (folder / "images").mkdir(parents=True)
    with (folder / "labels.txt").open("w") as labels:
        for n, (image, label) in enumerate(samples):
            cv2.imwrite(str(folder / f"images/{n:03}.png"), image)
            print(f"images/{n:03}.png\t{label}", file=labels)


def pages(
    folder: Path, count: int, sizes: tuple[int, int] = (320, 416), texts: Texts = phrase
) -> None:
    rng = np.random.default_rng(0)
    drawn = (page(rng, *rng.integers(*sizes, 2).tolist(), texts) for _ in range(count))
    save(folder, ((image, json.dumps(boxes)) for image, boxes in drawn))


def flat_pages(folder: Path, count: int) -> None:
    """Write pages whose corners are in one flat list, as CentripetalText reads them."""
    pages(folder, count)
    labels = folder / "labels.txt"
    labels.write_text(
        labels.read_text().replace("], [", ", ").replace("[[", "[").replace("]]", "]")
    )


def words(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    save(folder, ((strip(text), text) for text in (word(rng) for _ in range(count))))


def angles(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    turns = [2 * (n % 2) for n in range(count)]
    save(folder, ((np.rot90(strip(word(rng)), k), str(90 * k)) for k in turns))


def database(folder: Path, count: int) -> None:
    """Write words to LMDB, with the two resolutions that super-resolution reads too."""
    import lmdb

    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    with lmdb.open(str(folder)) as store, store.begin(write=True) as records:
        records.put(b"num-samples", b"%d" % count)
        for n in range(1, count + 1):
            text = word(rng)
            records.put(b"label-%09d" % n, text.encode())
            for key, size in (b"image", 128), (b"image_hr", 128), (b"image_lr", 64):
                image = cv2.resize(strip(text), (size, size // 4))
                records.put(b"%s-%09d" % (key, n), cv2.imencode(".png", image)[1].tobytes())


def formulas(folder: Path, count: int) -> None:
    """Write formulas, and the index by image size that LaTeX-OCR reads."""
    texts = [FORMULAS[n % len(FORMULAS)] for n in range(count)]
    save(folder, ((strip(text, 32, 160), text) for text in texts))
    index = {(160, 32): [(text, f"images/{n:03}.png") for n, text in enumerate(texts)]}
    (folder / "index.pkl").write_bytes(pickle.dumps(index))


def tables(folder: Path, count: int, corners: int = 2) -> None:
    """Write ruled tables in PubTabNet's format, with two or four corners for each cell."""
    rng, lines = np.random.default_rng(0), []
    (folder / "images").mkdir(parents=True)
    for n in range(count):
        rows, columns = 1 + n % 2, 2
        image, cells = paper(40 * rows + 1, 120 * columns + 1), []
        for row, column in np.ndindex(rows, columns):
            x, y, text = 120 * column, 40 * row, word(rng)
            cv2.rectangle(image, (x, y), (x + 120, y + 40), (0, 0, 0))
            box = write(image, text, x + 6, y + 10, 0.7)[:: 4 // corners]
            cells.append({"tokens": list(text), "bbox": np.ravel(box).tolist()})
        tokens = ["<tbody>", *["<tr>", *["<td>", "</td>"] * columns, "</tr>"] * rows, "</tbody>"]
        html = {"structure": {"tokens": tokens}, "cells": cells}
        cv2.imwrite(str(folder / f"images/{n:03}.png"), image)
        lines.append(json.dumps({"filename": f"images/{n:03}.png", "html": html}) + "\n")
    (folder / "labels.txt").write_text("".join(lines))
