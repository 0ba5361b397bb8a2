import hashlib
import shutil
from pathlib import Path

import pytest

from paddle.dataset import common
from paddle.utils import download


def test_weights_are_fetched_once_and_checked(site, tmp_path, monkeypatch):
    folder, url = site
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "weights"))
    (folder / "net.pdparams").write_bytes(zeros := bytes(2048))  # which also reads as an empty tar
    with pytest.raises(OSError, match="checksum"):
        download.get_weights_path_from_url(url + "net.pdparams", "0" * 32)
    path = download.get_weights_path_from_url(url + "net.pdparams?v=2")
    assert path == str(tmp_path / "weights/net.pdparams") and Path(path).read_bytes() == zeros
    (folder / "net.pdparams").unlink()
    md5 = hashlib.md5(zeros).hexdigest()
    assert download.get_weights_path_from_url(url + "net.pdparams", md5) == path


@pytest.mark.parametrize("kind", ["tar", "zip"])
@pytest.mark.parametrize(("names", "top"), [(["m/a", "m/b"], "m"), (["a", "b"], "pack")])
def test_an_archive_is_unpacked_beside_the_users_files(site, tmp_path, kind, names, top):
    folder, url = site
    for name in names:
        (path := tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(path.name)
    shutil.make_archive(folder / "pack", kind, tmp_path / "source")
    found = Path(download.get_path_from_url(f"{url}pack.{kind}", tmp_path / "out"))
    assert found == tmp_path / "out" / top
    (found / "own").write_text("own")
    download.get_path_from_url(f"{url}pack.{kind}", tmp_path / "out", check_exist=False)
    assert sorted(path.read_text() for path in found.iterdir()) == ["a", "b", "own"]


def test_an_address_must_name_a_file(site, tmp_path):
    with pytest.raises(ValueError, match="file's name"):
        download.get_path_from_url(site[1], tmp_path)
    with pytest.raises(AssertionError, match="HTTP"):
        download.get_path_from_url(str(tmp_path / "a"), tmp_path)


def test_a_data_set_is_fetched_under_another_name_and_unpacked(site, tmp_path, monkeypatch):
    folder, url = site
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path / "data"))
    (tmp_path / "words").write_text("one two")
    md5 = common.md5file(shutil.make_archive(folder / "a", "zip", tmp_path, "words"))
    path = common.download(url + "a.zip", "corpus", md5, "b.zip")
    assert path == str(tmp_path / "data/corpus/b.zip")
    assert Path(download._decompress(path)).read_text() == "one two"
    with pytest.raises(TypeError, match="tar or zip"):
        download._decompress(tmp_path / "words")


def test_one_process_of_each_host_downloads():
    assert download._get_unique_endpoints(["b:2", "a:7", "b:1"]) == {"a:7", "b:1"}
