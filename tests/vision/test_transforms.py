import colorsys
import random

import numpy as np
import pytest
from PIL import Image

import paddle
from paddle.vision import transforms as T

PIXELS = np.random.default_rng(0).integers(256, size=(9, 12, 3), dtype=np.uint8)
PICTURE = Image.fromarray(PIXELS)
CORNERS = [[0, 0], [12, 0], [12, 9], [0, 9]]
RANDOM = [
    T.RandomHorizontalFlip(),
    T.RandomVerticalFlip(),
    T.RandomCrop(11, 1, pad_if_needed=True),
    T.RandomRotation(80, expand=True),
    T.RandomAffine(20, (0.2, 0.1), (0.8, 1.2), (-5, 5, 0, 9)),
    T.RandomPerspective(0.9),
    T.RandomErasing(0.9, value="random"),
    T.ColorJitter(0.2, 0.2, 0.2),
]


def tensor(pixels):
    return paddle.to_tensor(pixels.transpose(2, 0, 1))


def on_each_kind(transform):
    results = []
    for image in PICTURE, PIXELS, tensor(PIXELS):
        paddle.seed(3)
        results.append(result := transform(image))
        assert type(result) is type(image)
    np.testing.assert_array_equal(image.numpy(), PIXELS.transpose(2, 0, 1))
    assert results[1].dtype == np.uint8 and results[2].dtype == paddle.uint8
    return np.atleast_3d(results[0]), results[1], results[2].numpy().transpose(1, 2, 0)


def padded(mode):
    return np.pad(PIXELS, [(2, 11), (1, 3), (0, 0)], mode)


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (T.hflip, PIXELS[:, ::-1]),
        (T.vflip, PIXELS[::-1]),
        (T.CenterCrop((5, 4)), PIXELS[2:7, 4:8]),
        (lambda x: T.crop(x, -2, -1, 22, 16), padded("constant")),
        *[
            (T.Pad((1, 2, 3, 11), 0, mode), padded(mode))
            for mode in ("edge", "reflect", "symmetric")
        ],
        (T.Resize(18, "nearest"), PIXELS.repeat(2, 0).repeat(2, 1)),
        (lambda x: T.rotate(x, 90, expand=True), np.rot90(PIXELS)),
        (lambda x: T.affine(x, 180, (0, 0), 1, 0, "bilinear"), PIXELS[::-1, ::-1]),
        (lambda x: T.affine(x, 0, (1, 2), 1, 0), padded("constant")[:9, :12]),
        (lambda x: T.perspective(x, CORNERS, CORNERS[::-1]), PIXELS[::-1]),
        (T.Grayscale(), (PIXELS @ [[0.299], [0.587], [0.114]]).round()),
    ],
)
def test_exact_results(transform, expected):
    for result in on_each_kind(transform):
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    "transform",
    [*RANDOM, T.Resize((20, 17)), lambda x: T.rotate(x, 33, "bilinear", fill=(1, 2, 250))],
    ids=lambda transform: type(transform).__name__,
)
def test_the_kinds_of_image_agree(transform):
    picture, array, planes = on_each_kind(transform)
    np.testing.assert_allclose(array.astype(int), planes, atol=1)
    np.testing.assert_allclose(array.astype(int), picture, atol=4)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic", "area"])
def test_arrays_shrink_as_tensors_do(mode):
    floats = PIXELS.astype(np.float32)
    planes = T.resize(tensor(floats), (3, 6), mode).numpy().transpose(1, 2, 0)
    np.testing.assert_allclose(T.resize(floats, (3, 6), mode), planes, atol=1e-3)


def test_hue_moves_round_the_colour_wheel():
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in PIXELS.reshape(-1, 3) / 255]
    expected = [colorsys.hsv_to_rgb((h - 0.3) % 1, s, v) for h, s, v in hsv]
    np.testing.assert_allclose(T.adjust_hue(PIXELS / 255, -0.3).reshape(-1, 3), expected, atol=1e-9)
    red = Image.new("RGB", (1, 1), "red")  # Pillow has only 256 hues, but a third is one of them
    assert T.adjust_hue(red, 1 / 3).getpixel((0, 0)) == (0, 255, 0)


@pytest.mark.parametrize("peak", [1, 1.9, 2.1, 200])
def test_white_does_not_depend_on_the_pixels(peak):
    image = np.array([[0.75, peak]])
    assert T.adjust_brightness(image, 2)[0, 0] == 1.5
    assert T.adjust_brightness(paddle.to_tensor(image[None]), 2)[0, 0, 0] == 1


def test_unusual_pixels_survive():
    assert T.adjust_brightness(np.full((1, 1), 200.0), 1.5).item() == 255
    clear = Image.new("RGBA", (1, 1), (10, 20, 30, 40))
    assert T.adjust_brightness(clear, 2).getpixel((0, 0)) == (20, 40, 60, 40)
    mask = Image.new("P", (2, 2), (9, 8, 7))
    assert T.pad(mask, 1, padding_mode="edge").convert("RGB").getpixel((0, 0)) == (9, 8, 7)
    assert T.pad(PICTURE, 1, 255).getpixel((0, 0)) == (255, 255, 255)
    assert T.pad(clear, 1, "red").getpixel((0, 0)) == (255, 0, 0, 255)
    assert T.to_tensor(Image.new("I;16", (1, 1), 60000)).item() == 60000
    assert T.rotate(np.full((3, 3), 2**60 + 1), 90)[0, 0] == 2**60 + 1


def test_normalize_in_each_layout():
    mean, std = [1, 2, 3], [4, 5, 6]
    expected = (PIXELS - np.array(mean)) / std
    for image in PICTURE, PIXELS, paddle.to_tensor(PIXELS):
        np.testing.assert_allclose(T.normalize(image, mean, std, "HWC"), expected, 1e-6)
    for image in PICTURE, T.Transpose()(PICTURE), tensor(PIXELS):
        np.testing.assert_allclose(T.normalize(image, mean, std), expected.transpose(2, 0, 1), 1e-6)
    bgr = T.Transpose()(PIXELS)[::-1]
    np.testing.assert_array_equal(T.Normalize(to_rgb=True)(bgr), bgr[::-1])
    assert T.Normalize(1, 2)(PICTURE.convert("L")).shape == (1, 9, 12)
    np.testing.assert_allclose(T.ToTensor("HWC")(PICTURE), PIXELS / 255, 1e-6)


@pytest.mark.parametrize(
    "transform", [*RANDOM, T.RandomResizedCrop(5), T.HueTransform(0.2)], ids=repr
)
def test_draws_differ_between_calls_but_not_within_one(transform, monkeypatch):
    monkeypatch.setattr(transform, "keys", ("image", "image"))
    paddle.seed(0)
    results = [transform((PIXELS, PIXELS, "label")) for _ in range(8)]
    assert all((a == b).all() and label == "label" for a, b, label in results)
    assert len({a.tobytes() for a, _, _ in results}) > 1


def test_loader_workers_draw_different_numbers():
    class Noise(paddle.io.Dataset):
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return T.RandomRotation(180, "bilinear")(PIXELS)

    def epoch():
        paddle.seed(1)
        return [x.numpy().tobytes() for x in paddle.io.DataLoader(Noise(), num_workers=2)]

    assert len(set(first := epoch())) == 4 and epoch() == first


def test_a_program_records_fixed_transforms_and_refuses_random_ones():
    steps = T.Compose([T.Resize(6), T.Pad(1), T.CenterCrop(7), T.Grayscale(3), T.Normalize(1, 2)])
    batch = T.to_tensor(PIXELS)[None]
    with paddle.static.program_guard(program := paddle.static.Program()):
        y = steps(x := paddle.static.data("x", [None, 3, 9, 12]))
        with pytest.raises(NotImplementedError, match="repeat one draw"):
            T.RandomCrop(2)(x)
    (result,) = paddle.static.Executor().run(program, {"x": batch.numpy()}, [y])
    np.testing.assert_allclose(result, steps(batch), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: T.hflip([1]), TypeError, "hflip: got a list"),
        (lambda: T.resize(PIXELS, 3, "box"), ValueError, "interpolation 'box'"),
        (lambda: T.RandomCrop(20)(PIXELS), ValueError, "9 by 12"),
        (lambda: T.Normalize([1, 2, 3])(PIXELS), ValueError, "3 values of mean .* 9 channels"),
        (lambda: T.Pad((1, 2, 3)), ValueError, "padding"),
        (lambda: T.RandomRotation(-3), ValueError, "degrees"),
        (lambda: T.HueTransform(0.6), ValueError, "0.5"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("seed", [random.seed, paddle.seed])
def test_either_seed_gives_an_image_and_its_mask_one_change(seed):
    change = T.Compose([T.RandomCrop(3), T.RandomHorizontalFlip()])
    image = np.arange(10_000, dtype="float32").reshape(100, 100)

    def crop(number):
        seed(number)
        return change(image).tolist()

    assert crop(1) == crop(1) != crop(2)


def test_numpys_seed_does_not_freeze_a_transform():
    crops = []
    for _ in range(2):
        np.random.seed(0)  # as a `worker_init_fn` may do in each epoch
        crops.append(T.RandomCrop(1)(np.arange(10_000.0).reshape(100, 100)).item())
    assert crops[0] != crops[1]


def test_a_bad_argument_raises_paddles_class():
    with pytest.raises(AssertionError, match="prob=2"):
        T.RandomHorizontalFlip(2)
