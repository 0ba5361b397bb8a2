"""Small pictures of coloured shapes, with labels in each format that PaddleDetection reads."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 200, 160
#: How many pictures there are, and how many shapes each one has.
COUNT, SHAPES = 6, 3
#: A picture's shapes, each as left, top, width and height. They drift, as in a video.
_FIRST = np.array([[12, 16, 70, 100], [95, 30, 84, 64], [70, 88, 46, 56]])
BOXES = [_FIRST + np.array([3, 1, 1, 1]) * n for n in range(COUNT)]


def write(path: Path, content: Any) -> None:
    """Write text as it is, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def _outline(box: Any) -> list[float]:
    """Return the corners of a leaning quadrangle that fills a box."""
    x, y, w, h = map(float, box)
    return [x + w / 5, y, x + w, y + h / 6, x + w * 4 / 5, y + h, x, y + h * 5 / 6]


def _picture(n: int, path: Path, size: tuple[int, int] = (WIDTH, HEIGHT)) -> None:
    random = np.random.default_rng(n)
    ground = Image.fromarray(random.integers(0, 255, (10, 12, 3), "uint8")).resize((WIDTH, HEIGHT))
    for box in BOXES[n]:
        ImageDraw.Draw(ground).polygon(_outline(box), tuple(random.integers(0, 255, 3).tolist()))
    grain = np.asarray(ground) * 0.8 + random.integers(0, 50, (HEIGHT, WIDTH, 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(grain.astype("uint8")).resize(size).save(path)


def _joints(box: Any, count: int) -> np.ndarray:
    """Return points inside a box, each with a mark that says it is visible."""
    points = box[:2] + box[2:] * np.random.default_rng(count).uniform(0.1, 0.9, (count, 2))
    return np.c_[points.round(), np.full(count, 2)]


def annotation(picture: int, number: int, category: int, box: Any) -> dict[str, Any]:
    """Return one shape's label in COCO's format, for boxes, masks, key points and tracks."""
    box = np.array(box, "float64")
    return {
        "id": picture * 100 + number + 1,
        "image_id": picture + 1,
        "category_id": category,
        "bbox": box.tolist(),
        "area": box[2] * box[3],
        "iscrowd": 0,
        "segmentation": [_outline(box)],
        "keypoints": _joints(box, 17).ravel().tolist(),
        "num_keypoints": 17,
        "track_id": number + 1,
    }


def coco(folder: Path, classes: int, pictures: int, shapes: int = SHAPES) -> str:
    """Write the labels of the first pictures, and return the file's name."""
    images = [
        {"id": n + 1, "file_name": f"{n:06}.jpg", "width": WIDTH, "height": HEIGHT}
        | {"video_id": 1, "frame_id": n + 1}
        for n in range(pictures)
    ]
    labels = [
        annotation(n, k, k % classes + 1, BOXES[n][k])
        for n in range(pictures)
        for k in range(shapes)
    ]
    kinds = [{"id": n + 1, "name": f"kind{n}" if n else "person"} for n in range(classes)]
    content = {"info": {}, "images": images, "annotations": labels, "categories": kinds}
    name = f"coco-{classes}-{pictures}-{shapes}.json"
    write(folder / name, content | {"videos": [{"id": 1}]})
    return name


def _tracks(folder: Path) -> None:
    truth = []
    for n, boxes in enumerate(BOXES[:2]):
        _picture(n, folder / f"videos/one/img1/{n + 1:06}.jpg")
        middles = np.c_[boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]] / ([WIDTH, HEIGHT] * 2)
        lines = [f"0 {k} {' '.join(map(str, box))}\n" for k, box in enumerate(middles)]
        write(folder / f"labels_with_ids/{n:06}.txt", "".join(lines))
        truth += [f"{n + 1},{k + 1},{','.join(map(str, x))},1,1,1\n" for k, x in enumerate(boxes)]
    write(folder / "image_lists/one.train", "images/000000.jpg\nimages/000001.jpg\n")
    write(folder / "videos/one/gt/gt.txt", "".join(truth))


def _poses(folder: Path) -> None:
    poses = [
        {
            "imageName": f"{n:06}.jpg",
            "bbox_center": (boxes[0, :2] + boxes[0, 2:] / 2).tolist(),
            "bbox_scale": 0.7,
            "gt_keypoint_2d": (_joints(boxes[0], 24) / [1, 1, 2]).tolist(),
            "pose3d": np.random.default_rng(n).normal(0, 0.3, (24, 3)).tolist(),
        }
        for n, boxes in enumerate(BOXES[:2])
    ]
    write(folder / "poses.json", {"data": poses})


def _lanes(folder: Path) -> None:
    for n in range(2):
        _picture(n, folder / f"roads/{n}.jpg", (1640, 590))
        mask, lines = Image.new("L", (1640, 590)), []
        for lane, slope in enumerate((-1.5, 1.2)):
            points = [(820 + slope * (y - 250) + 20 * n, y) for y in range(590, 280, -10)]
            ImageDraw.Draw(mask).line(points, lane + 1, 16)
            lines.append(" ".join(f"{x} {y}" for x, y in points))
        mask.save(folder / f"roads/{n}.png")
        write(folder / f"roads/{n}.lines.txt", "\n".join(lines))
    write(folder / "list/train_gt.txt", "".join(f"/roads/{n}.jpg /roads/{n}.png\n" for n in (0, 1)))
    write(folder / "list/test.txt", "/roads/0.jpg\n/roads/1.jpg\n")


def generate(folder: Path) -> None:
    """Write the pictures, and all labels but COCO's, which depend on the number of classes."""
    for n in range(COUNT):
        _picture(n, folder / f"images/{n:06}.jpg")
    _tracks(folder)
    _poses(folder)
    _lanes(folder)
