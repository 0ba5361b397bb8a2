import hashlib
import io
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import paddle
from paddle import hub
from paddle.dataset import common
from paddle.utils import download


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(download, "_PAUSE", 0)


@pytest.fixture
def replies(monkeypatch):
    """The server sends each file's body through the next of these functions, while any is left."""
    waiting, whole = [], SimpleHTTPRequestHandler.copyfile

    def send(self, source, out):
        return waiting.pop(0)(source.read(), out) if waiting else whole(self, source, out)

    monkeypatch.setattr(SimpleHTTPRequestHandler, "copyfile", send)
    return waiting


def half(data, out):
    out.write(data[: len(data) // 2])


def write_tar(path, *members):
    """Each member is a name, or a name and the target of a link: a hard one if that is bytes."""
    with tarfile.open(path, "w") as tar:
        for name, link in (x if isinstance(x, tuple) else (x, None) for x in members):
            member = tarfile.TarInfo(name)
            member.size, member.mode = 0 if link else 4, 0o4755
            if link:
                member.type = tarfile.LNKTYPE if isinstance(link, bytes) else tarfile.SYMTYPE
                member.linkname = os.fsdecode(link)
            tar.addfile(member, io.BytesIO(b"data"))
    return path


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


def test_a_broken_transfer_is_tried_again_and_never_kept(site, replies, tmp_path, capsys):
    folder, url = site
    (folder / "w").write_bytes(data := os.urandom(5000))
    replies += [half] * 3
    with pytest.raises(OSError, match="2500 of its 5000 bytes"):
        download.get_path_from_url(url + "w", tmp_path / "out")
    assert not replies and not os.listdir(tmp_path / "out")
    replies += [half, lambda data, out: out.write(data[::-1])]
    path = download._download(
        url + "w", tmp_path / "out", md5 := hashlib.md5(data).hexdigest().upper()
    )
    assert Path(path).read_bytes() == data and download._md5check(path, md5)
    assert "100%" in capsys.readouterr().err
    with pytest.raises(OSError, match="404"):
        download.get_path_from_url(url + "absent", tmp_path / "out")
    assert capsys.readouterr().err.count("GET /absent") == 1
    with pytest.raises(ValueError, match="32 hexadecimal"):
        download.get_path_from_url(url + "w", tmp_path / "out", md5[:4])


def test_a_killed_download_leaves_no_file_and_the_next_tidies_up(site, replies, tmp_path):
    folder, url = site
    (folder / "w").write_bytes(data := os.urandom(1 << 20))
    code = "import sys, paddle; paddle.utils.download.get_path_from_url(*sys.argv[1:])"

    def kill(data, out):
        half(data, out)
        while child.poll() is None and not os.listdir(tmp_path / "out"):
            threading.Event().wait(0.01)
        child.kill()

    replies.append(kill)
    with subprocess.Popen([sys.executable, "-c", code, url + "w", tmp_path / "out"]) as child:
        assert child.wait(120) and not (tmp_path / "out/w").exists()
    assert Path(download.get_path_from_url(url + "w", tmp_path / "out")).read_bytes() == data
    assert os.listdir(tmp_path / "out") == ["w"]


def test_callers_at_the_same_time_share_one_download(site, replies, tmp_path, capsys):
    """The lock belongs to an open file, so threads wait for it as processes do."""
    folder, url = site
    write_tar(folder / "m.tar", *(f"m/{n}" for n in range(50)))
    replies.append(lambda data, out: threading.Event().wait(0.2) or out.write(data))

    def count(_):
        return len(os.listdir(download.get_path_from_url(url + "m.tar", tmp_path / "out")))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [50] * 4
    assert capsys.readouterr().err.count("GET /m.tar") == 1
    assert sorted(os.listdir(tmp_path / "out")) == ["m", "m.tar"]


@pytest.mark.parametrize(
    "members",
    [
        ["../outside"],
        ["m/../../outside"],
        [("m/link", "/")],
        [("m/link", "../..")],
        [("m/up", ".."), ("m/link", "up/..")],
        [("m/hard", b"../../outside")],
        [("m/up", ".."), "m/up/file"],
    ],
    ids=str,
)
def test_an_archive_that_leads_outside_leaves_nothing(tmp_path, members):
    (folder := tmp_path / "a/b").mkdir(parents=True)
    archive = write_tar(folder / "m.tar", "m/first", *members)
    with pytest.raises((ValueError, FileExistsError), match=r"outside|exists"):
        download._decompress(archive)
    assert sorted(tmp_path.rglob("*")) == [folder.parent, folder, archive]


def test_zip_files_that_lead_outside_or_are_damaged(tmp_path):
    for name, cause in ("../outside", "outside its folder"), ("m/b", "CRC"):
        with zipfile.ZipFile(archive := tmp_path / "m.zip", "w") as file:
            file.writestr("m/a", "first")
            file.writestr(name, "second")
        archive.write_bytes(archive.read_bytes().replace(b"second", b"change"))
        with pytest.raises(ValueError, match=cause):
            download._decompress(archive)
        assert os.listdir(tmp_path) == ["m.zip"]


def test_links_inside_an_archive_are_kept_but_never_written_through(tmp_path):
    links = ("m/d/soft", "../a"), ("m/hard", b"/m/a"), ("m/up", "..")
    found = Path(download._decompress(write_tar(tmp_path / "m.tar", "/m/a", *links)))
    assert [(found / x).read_text() for x in ("a", "d/soft", "hard")] == ["data"] * 3
    assert (found / "a").stat().st_mode & 0o4100 == 0o100
    download._decompress(write_tar(tmp_path / "m.tar", "m/up/file"))
    assert sorted(os.listdir(tmp_path)) == ["m", "m.tar"] and (found / "up/file").exists()


HUBCONF = """
import paddle
from hub_sizes import SIZE

dependencies = ["numpy"]


def linear(outputs=1):
    "One layer."
    return paddle.nn.Linear(SIZE, outputs)
"""


def test_the_models_of_a_repository(site, tmp_path, monkeypatch):
    folder, url = site
    (repo := tmp_path / "name-main").mkdir()
    (repo / "hubconf.py").write_text(HUBCONF)
    (repo / "hub_sizes.py").write_text("SIZE = 3")
    shutil.make_archive(folder / "owner/name/main", "zip", tmp_path, repo.name)
    monkeypatch.setattr(hub, "_HOSTS", {"github": (url + "{}/{}.zip", "main")})
    monkeypatch.setattr(hub, "HUB_DIR", str(tmp_path / "hub"))
    for where, source in (str(repo), "local"), ("owner/name", "github"):
        assert hub.list(where, source) == ["linear"]
        assert hub.help(where, "linear", source) == "One layer."
        assert hub.load(where, "linear", source, outputs=2).weight.shape == [3, 2]
    with pytest.raises(RuntimeError, match=r"expected one of .'linear'"):
        hub.load(repo, "other", "local")
    (repo / "hubconf.py").write_text("dependencies = ['absent_package.part']")
    with pytest.raises(RuntimeError, match="absent_package"):
        hub.load(repo, "linear", "local")
    for arguments in ("owner/name", "elsewhere"), ("../name",):
        with pytest.raises(ValueError, match="expected"):
            hub.list(*arguments)


def test_a_state_dict_from_an_address(site, tmp_path):
    folder, url = site
    paddle.save({"w": paddle.ones([2])}, tmp_path / "in/net.pdparams")
    archive = Path(shutil.make_archive(folder / "net", "zip", tmp_path, "in"))
    name = f"net-{hashlib.sha256(archive.read_bytes()).hexdigest()[:8]}.zip"
    for copy in name, "net-00000000.zip":
        shutil.copy(archive, folder / copy)
    for where, kind in (None, "Tensor"), ("cpu", "Tensor"), ("numpy", "ndarray"):
        state = hub.load_state_dict_from_url(url + name, tmp_path / "out", True, None, where)
        assert type(state["w"]).__name__ == kind and state["w"].tolist() == [1, 1]
    with pytest.raises(OSError, match="SHA256 checksum"):
        hub.load_state_dict_from_url(url + "net-00000000.zip", tmp_path / "out", check_hash=True)
    with pytest.raises(ValueError, match="NAME-HASH"):
        hub.load_state_dict_from_url(url + "net.zip", tmp_path / "out", check_hash=True)
