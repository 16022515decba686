"""The forms in which `circlet quantize` takes samples."""

import tracemalloc

import circlet
import numpy as np
import onnx
import pytest
from circlet.quantization.samples import Samples
from PIL import ExifTags, Image

IMAGE = [circlet.Tensor("x", "f32", (1, 3, 4, 6))]
TEXT = [circlet.Tensor(name, "i64", ("batch", "length")) for name in ("ids", "mask")]
X = np.random.default_rng(0).standard_normal((5, 3, 4, 6), np.float32)


def read(data, folder, inputs=IMAGE, **options):
    samples = Samples(data, inputs, folder, **options)
    feeds = [sample.feed for sample in samples]
    assert len(feeds) == len(samples) == len(list(samples))
    return feeds


def written(path, save, *arrays, **named):
    path.parent.mkdir(exist_ok=True)
    save(path, *arrays, **named)
    return path


def folder_of_files(folder):
    written(folder / "d/a.npy", np.save, X[:2])
    written(folder / "d/b.npy", np.save, X[2])
    written(folder / "d/c.npz", np.savez, x=X[3:], labels=[1, 2])
    (folder / "d/notes.txt").write_text("not a sample")
    return folder / "d"


def data_sets(folder):
    for index, sample in enumerate(X):
        (folder / f"d/test_data_set_{index}").mkdir(parents=True)
        tensor = onnx.numpy_helper.from_array(sample[None])
        onnx.save_tensor(tensor, folder / f"d/test_data_set_{index}/input_0.pb")
    return folder / "d"


FORMS = {
    "npy": lambda folder: written(folder / "x.npy", np.save, X),
    "batches of one": lambda folder: written(folder / "x.npy", np.save, X[:, None]),
    "doubles": lambda folder: str(written(folder / "x.npy", np.save, X.astype(">f8"))),
    "fortran order": lambda folder: written(folder / "x.npy", np.save, np.asfortranarray(X)),
    "npz": lambda folder: written(folder / "x.npz", np.savez_compressed, x=X),
    "unnamed npz": lambda folder: written(folder / "x.npz", np.savez, X),
    "folder": folder_of_files,
    "data sets": data_sets,
    "array": lambda _: X,
    "mapping": lambda _: {"x": X},
    "generator": lambda _: (sample for sample in X),
    "batches": lambda _: [{"x": X[:2]}, (X[2:],)],
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, tmp_path):
    feeds = read(FORMS[form](tmp_path), tmp_path)
    np.testing.assert_array_equal(np.stack([feed["x"] for feed in feeds]), X[:, None], strict=True)


def test_several_inputs_of_dynamic_size(tmp_path):
    ids = np.arange(12, dtype=np.int32).reshape(3, 4)
    feeds = read(written(tmp_path / "t.npz", np.savez, mask=ids > 1, ids=ids), tmp_path, TEXT)
    assert [feed["ids"].tolist() for feed in feeds] == [[row] for row in ids.tolist()]
    assert feeds[0]["mask"].tolist() == [[0, 0, 1, 1]] and feeds[0]["mask"].dtype == np.int64


def test_first_axes_that_are_no_batch(tmp_path):
    inputs = [circlet.Tensor("x", "f32", ("steps", 6)), circlet.Tensor("state", "f32", (1, 6))]
    path = written(tmp_path / "run.npz", np.savez, x=X[0, 0], state=X[1, 0, :1])
    [feed] = read(path, tmp_path, inputs)
    np.testing.assert_array_equal(feed["x"], X[0, 0])


def test_images(tmp_path):
    (tmp_path / "d/cats").mkdir(parents=True)
    Image.new("RGBA", (20, 9), (255, 51, 0, 255)).save(tmp_path / "d/a.PNG")
    Image.fromarray(np.full((7, 7), 51 * 257, np.uint16)).save(tmp_path / "d/cats/b.png")
    colour, grey = read(tmp_path / "d", tmp_path, mean=[0, 0.1, 0.2], std=[0.5])
    assert colour["x"].shape == (1, 3, 4, 6)
    np.testing.assert_allclose(colour["x"][0, :, 1, 1], [2, 0.2, -0.4], atol=1e-6)
    np.testing.assert_allclose(grey["x"][0, :, 1, 1], [0.4, 0.2, 0], atol=1e-6)
    pixels, _ = read(tmp_path / "d", tmp_path, [circlet.Tensor("x", "u8", (1, "h", "w", 3))])
    assert pixels["x"].shape == (1, 9, 20, 3) and pixels["x"][0, 0, 0].tolist() == [255, 51, 0]

    with pytest.raises(circlet.InvalidError, match="need --mean and --std"):
        read(tmp_path / "d", tmp_path)
    with pytest.raises(circlet.InvalidError, match="for pixels from 0 to 1"):
        read(tmp_path / "d", tmp_path, mean=[127.5], std=[127.5])
    (tmp_path / "d/c.jpg").write_text("no image")
    with pytest.raises(circlet.InvalidError, match=r"cannot read '.*c\.jpg'"):
        read(tmp_path / "d", tmp_path, mean=[0], std=[1])


@pytest.mark.filterwarnings("error")
def test_images_in_other_forms(tmp_path):
    upright = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(upright).convert("P").save(tmp_path / "palette.png", transparency=b"\1\2")
    Image.fromarray(upright * np.uint16(257)).save(tmp_path / "deep.pgm")
    (tmp_path / "._turned.png").write_text("macOS leaves these")
    feeds = read(tmp_path, tmp_path, [circlet.Tensor("x", "u8", (1, 1, 4, 6))])
    assert [feed["x"][0, 0].tolist() for feed in feeds] == [upright.tolist()] * 3

    Image.fromarray(X[0, 0]).save(tmp_path / "depth.tif")
    with pytest.raises(circlet.InvalidError, match=r"depth\.tif' are not integers"):
        read(tmp_path, tmp_path, mean=[0], std=[1])


@pytest.mark.parametrize(
    "data, words",
    [
        ([(X, np.arange(5))], "more arrays than the model has inputs"),
        (X.transpose(0, 2, 3, 1), "channels first"),
        ([{"x": [[1.0], [1.0, 2.0]]}], r"'data\[0\]' is not an array"),
        (lambda: iter(X), "a function holds no samples"),
    ],
)
def test_usual_mistakes(data, words, tmp_path):
    with pytest.raises(circlet.InvalidError, match=words):
        read(data, tmp_path)


@pytest.mark.parametrize(
    "arrays, inputs, words",
    [
        ({"x": X.transpose(0, 2, 3, 1)}, IMAGE, r"\[5, 4, 6, 3\], and the model takes \[1, 3, 4"),
        ({"x": X.astype(np.uint8)}, IMAGE, "has the type uint8, not f32"),
        ({"x": np.array([None])}, IMAGE, "has the type object"),
        ({"image": X}, IMAGE, "lacks the inputs x; it holds image"),
        ({"x": np.where(np.arange(5).reshape(5, 1, 1, 1) == 3, np.nan, X)}, IMAGE, r"\[3\].*NaN"),
        ({"x": X[:0]}, IMAGE, "no sample"),
        ({"ids": np.ones((3, 4), int), "mask": np.ones((2, 4), int)}, TEXT, "unequal numbers"),
        ({"ids": np.ones((3, 4)), "mask": np.ones((3, 4), int)}, TEXT, "float64, not i64"),
    ],
)
def test_bad_arrays_name_their_file(arrays, inputs, words, tmp_path):
    with pytest.raises(circlet.InvalidError, match=words) as raised:
        read(written(tmp_path / "bad.npz", np.savez, **arrays), tmp_path, inputs)
    assert raised.value.blockers[0].code == "bad-data" and "bad.npz" in str(raised.value)


def test_bad_files(tmp_path):
    (tmp_path / "empty").mkdir()
    whole = written(tmp_path / "x.npy", np.save, X).read_bytes()
    (tmp_path / "short.npy").write_bytes(whole[:-8])
    (tmp_path / "text.npy").write_text("1, 2, 3")
    for name in ("empty", "short.npy", "text.npy", "missing.npy"):
        with pytest.raises(circlet.InvalidError, match=name):
            read(tmp_path / name, tmp_path)


@pytest.mark.parametrize("save", [np.save, np.savez_compressed, None])
def test_memory_does_not_grow_with_the_samples(save, tmp_path):
    many = np.zeros((200, 50_000), np.float32)
    suffix = ".npy" if save is np.save else ".npz"
    data = written(tmp_path / f"x{suffix}", save, many) if save else map(np.copy, many)
    tracemalloc.start()
    count = sum(1 for _ in Samples(data, [circlet.Tensor("x", "f32", (1, 50_000))], tmp_path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 200 and peak < many.nbytes / 10
