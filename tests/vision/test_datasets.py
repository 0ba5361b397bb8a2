import gzip
import hashlib
import io
import os
import pickle
import struct
import tarfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import paddle
from paddle.utils.download import cache_folder, cached
from paddle.vision import datasets, image_load, transforms


def save(path, mode="RGB", colour=0, size=(4, 2), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, colour).save(path, **options)
    return path


def encoded(mode, colour, kind):
    Image.new(mode, (4, 2), colour).save(file := io.BytesIO(), kind)
    return file.getvalue()


def archive(path, files):
    with tarfile.open(path, "w:gz") as tar:
        for name, data in files.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def test_a_folder_as_people_keep_it(tmp_path):
    for name in "cat/A.JPG", "cat/old/b.png", "猫 é/ü.Jpeg", ".trash/x.png", "__MACOSX/cat/x.png":
        save(tmp_path / name)
    for name in "cat/.DS_Store", "cat/._A.JPG", "cat/Thumbs.db", "notes.txt":
        (tmp_path / name).write_bytes(b"\0\5\26\7")
    for name, target in ("cat/up", ".."), ("cat/old/loop", ".."), ("cat/far", "../.."):
        (tmp_path / name).symlink_to(target)
    data = datasets.DatasetFolder(tmp_path)
    assert data.class_to_idx == {"cat": 0, "猫 é": 1} and data.targets == [0, 0, 1]
    assert [os.path.basename(path) for path, _ in data.samples] == ["A.JPG", "b.png", "ü.Jpeg"]
    assert [image.size for (image,) in datasets.ImageFolder(tmp_path)] == [(4, 2)] * 3
    assert len(datasets.ImageFolder(tmp_path, is_valid_file=lambda path: path[-2:] == "db")) == 1
    with pytest.raises(RuntimeError, match="no files ending in"):
        datasets.DatasetFolder(tmp_path, extensions=[".gif"])
    with pytest.raises(FileNotFoundError, match="absent"):
        datasets.DatasetFolder(tmp_path / "absent")


def test_a_class_may_be_a_link(tmp_path):
    save(tmp_path / "store/a.png")
    (tmp_path / "root").mkdir()
    (tmp_path / "root/dog").symlink_to(tmp_path / "store")
    assert datasets.DatasetFolder(tmp_path / "root").targets == [0]


@pytest.mark.parametrize(
    ("name", "mode", "colour", "rgb"),
    [
        ("a.png", "L", 100, (100, 100, 100)),
        ("a.png", "1", 1, (255, 255, 255)),
        ("a.png", "P", (9, 8, 7), (9, 8, 7)),
        ("a.png", "RGBA", (9, 8, 7, 128), (9, 8, 7)),
        ("a.tif", "CMYK", (255, 0, 0, 0), (0, 255, 255)),
        ("a.png", "I;16", 25700, (100, 100, 100)),
        ("a.pgm", "I;16", 200, (1, 1, 1)),
        ("a.tif", "F", 51.0, (51, 51, 51)),
        ("a.tif", "F", 0.2, (51, 51, 51)),
        ("a.tif", "I", 200, (200, 200, 200)),
    ],
)
def test_every_mode_loads_as_rgb(tmp_path, name, mode, colour, rgb):
    save(tmp_path / name, mode, colour)
    assert datasets.ImageFolder(tmp_path)[0][0].getpixel((0, 0)) == rgb


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_a_bright_pixel_does_not_dim_the_others(tmp_path, dtype):
    Image.fromarray(np.array([[120, 3000]], dtype)).save(tmp_path / "a.tif")
    with pytest.warns(UserWarning, match="32-bit pixels"):
        assert np.asarray(datasets.ImageFolder(tmp_path)[0][0])[0, :, 0].tolist() == [120, 255]


@pytest.mark.parametrize("peak", [0.9, 1.1, 3, 300])
@pytest.mark.filterwarnings("ignore:some 32-bit pixels")
def test_glare_does_not_dim_floats_that_run_to_one(tmp_path, peak):
    Image.fromarray(np.float32([[0, 0.2, 0.4, peak]])).save(tmp_path / "a.tif")
    assert np.asarray(datasets.ImageFolder(tmp_path)[0][0])[0, :3, 0].tolist() == [0, 51, 102]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("exif", [b"nonsense", b"II*\0", b"II*\0\x08\0\0\0\x05\0\x12\x01"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_unreadable_exif_data_does_not_hide_the_pixels(tmp_path, suffix, exif):
    path = save(tmp_path / f"a.{suffix}", exif=b"Exif\0\0" + exif, dpi=(96, 96))
    assert image_load(path).size == datasets.ImageFolder(tmp_path)[0][0].size == (4, 2)


def test_back_ends_turn_photographs_upright(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    path = save(tmp_path / "a.png", colour=(1, 2, 3), exif=exif)
    assert image_load(path).size == (2, 4)
    assert image_load(path, "cv2")[3, 1].tolist() == [3, 2, 1]
    assert image_load(path, "tensor")[:, 3, 1].tolist() == [1, 2, 3]
    paddle.vision.set_image_backend("cv2")
    try:
        assert datasets.ImageFolder(tmp_path)[0][0][3, 1].tolist() == [1, 2, 3]
    finally:
        paddle.vision.set_image_backend("pil")


@pytest.mark.parametrize("kept", [0, 40, -20])
def test_a_damaged_image_is_named(tmp_path, kept):
    path = save(tmp_path / "broken.jpg", size=(99, 99))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(OSError, match=r"broken\.jpg is damaged"):
        datasets.ImageFolder(tmp_path)[0]


def test_mnist_is_downloaded_once(site, monkeypatch):
    folder, url = site
    pixels = np.arange(2 * 784).astype(np.uint8)
    files = {
        "t10k-images-idx3-ubyte.gz": struct.pack(">4I", 2051, 2, 28, 28) + pixels.tobytes(),
        "t10k-labels-idx1-ubyte.gz": struct.pack(">2I2B", 2049, 2, 7, 3),
    }
    for name, data in files.items():
        (folder / name).write_bytes(gzip.compress(data))
    sums = [hashlib.md5((folder / name).read_bytes()).hexdigest() for name in files]
    monkeypatch.setattr(datasets.MNIST, "URL_PREFIX", url)
    monkeypatch.setattr(datasets.MNIST, "MD5", {"test": sums})
    with pytest.raises(FileNotFoundError, match="download=True"):
        datasets.MNIST(mode="test", download=False)
    image, label = datasets.MNIST(mode="test", transform=transforms.Normalize([1], [2]))[1]
    np.testing.assert_array_equal(image, (pixels[784:].reshape(1, 28, 28) - 1.0) / 2)
    assert label.tolist() == [3]
    for name, data in files.items():
        (folder / name).write_bytes(data)  # as a browser unpacks them
    assert len(datasets.MNIST(mode="test")) == 2
    images, labels = (folder / name for name in files)
    assert datasets.FashionMNIST(images, labels, backend="cv2")[0][0].dtype == np.float32
    with pytest.raises(ValueError, match=r"labels-idx1.* not an IDX file of images"):
        datasets.MNIST(labels, images, "test")


def test_a_bad_download_leaves_nothing_and_a_bad_copy_is_replaced(site):
    folder, url = site
    (folder / "data").write_bytes(b"right")
    md5, cache = hashlib.md5(b"right").hexdigest(), cache_folder()
    with pytest.raises(OSError, match="checksum"):
        cached(url + "data", "0" * 32, cache)
    with pytest.raises(OSError, match=r"404.*put a copy at"):
        cached(url + "absent", md5, cache)
    assert not list(cache.iterdir())
    (cache / "data").write_bytes(b"rig")
    assert cached(url + "data", md5, cache).read_bytes() == b"right"


def python2_batch(pixels, label):
    """A CIFAR batch of one image in the opcodes of Python 2, which wrote the real ones."""
    return (
        b"\x80\x02}(U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b"
        b"\x87R(K\x01K\x01M\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN"
        b"J\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T\x00\x0c\x00\x00%btbU\x06labels]K%cau."
    ) % (pixels.tobytes(), label)


def test_cifar(tmp_path):
    pixels = (np.arange(3072) % 251).astype(np.uint8)
    fine = {b"data": np.stack([pixels, pixels]), b"fine_labels": [99, 4]}
    files = {f"c/data_batch_{n}": python2_batch(pixels, n) for n in (2, 1)}
    path = archive(tmp_path / "c.tgz", files | {"c/test": pickle.dumps(fine, 2)})
    assert [int(label) for _, label in datasets.Cifar10(path)] == [1, 2]
    image, label = datasets.Cifar100(path, "test")[0]
    assert label == 99
    for each in image, datasets.Cifar10(path)[0][0]:
        np.testing.assert_array_equal(each, pixels.reshape(3, 32, 32).transpose(1, 2, 0))
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(ValueError, match=r"c\.tgz is damaged"):
        datasets.Cifar10(path)


def test_cifar_reads_only_data(tmp_path):
    path = archive(tmp_path / "c.tgz", {"data_batch_1": pickle.dumps({"data": print})})
    with pytest.raises(ValueError, match="only data is loaded"):
        datasets.Cifar10(path)


def test_flowers_and_voc(tmp_path):
    photo = encoded("L", 0, "JPEG")
    savemat(table := tmp_path / "t.mat", {"labels": [5, 9], "tstid": [2]})
    path = archive(tmp_path / "f.tgz", {"jpg/image_00002.jpg": photo})
    ((image, label),) = datasets.Flowers(path, table, table)
    assert image.mode == "RGB" and label.tolist() == [9]
    files = {
        "ImageSets/Segmentation/val.txt": b"a\r\n",
        "JPEGImages/a.jpg": photo,
        "SegmentationClass/a.png": encoded("L", 7, "PNG"),
    }
    path = archive(tmp_path / "v.tgz", {f"VOCdevkit/VOC2012/{k}": v for k, v in files.items()})
    ((image, mask),) = datasets.VOC2012(path, "valid", backend="cv2")
    assert image.shape == (2, 4, 3) and (mask == 7).all()
