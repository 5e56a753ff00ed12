"""Saving and loading models, and damaged files."""

import io
import json
import zipfile

import numpy as np
import pytest
from demur import load_model
from support import assert_same


def test_a_failed_save_keeps_the_old_file(compiled, saved, monkeypatch):
    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("disk full")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match="disk full"):
        compiled.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_damaged_bytes_are_refused_or_harmless(noisy, compiled, saved):
    whole, rng, expected = (
        saved.read_bytes(),
        np.random.default_rng(0),
        compiled.decide(noisy[2][:50]),
    )
    for size in np.linspace(0, len(whole) - 1, 50, dtype=int):
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cannot load"):
            load_model(saved)
    for place in [*rng.integers(len(whole), size=100), *range(len(whole) - 300, len(whole))]:
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            loaded = load_model(saved)
        except ValueError:
            continue
        assert_same(loaded.decide(noisy[2][:50]), expected)


def rewrite(path, arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)


def test_every_array_is_checked_against_the_others(saved):
    arrays = dict(np.load(saved))
    for name, array in arrays.items():
        spoilt = [
            np.array([print]),
            array.reshape(1, *array.shape, 1, 1)[:0],
            # Any subset of the columns can be summed, but none past the last.
            array + 100 if name.endswith(".columns") else np.atleast_1d(array)[:-1],
        ]
        spoilt += (
            [np.full_like(array, np.nan), array.astype(str)] if array.dtype.kind == "f" else []
        )
        for others in [{}, *({name: bad} for bad in spoilt)]:
            rewrite(
                saved, {**{key: value for key, value in arrays.items() if key != name}, **others}
            )
            with pytest.raises(ValueError, match="cannot load"):
                load_model(saved)


def test_every_setting_is_checked(saved):
    arrays = dict(np.load(saved))
    document = json.loads(arrays["document"].tobytes())
    for role in ("columns", "decoding", "rejector"):
        for name in document[role]:
            for bad in ("odd", [1], float("nan")):
                changed = json.dumps({**document, role: {**document[role], name: bad}})
                rewrite(saved, {**arrays, "document": np.frombuffer(changed.encode(), np.uint8)})
                with pytest.raises(ValueError, match="cannot load"):
                    load_model(saved)


@pytest.mark.parametrize(
    "change",
    [
        {"decoding.mix": np.full(2, 1e39)},
        {"decoding.reranking.spaces.0.offsets": np.array(1e200)},
        {"classes": np.uint32([97, 98, 99, 0x110000]).view("U1")},
        {"classes": np.uint32([97, 97, 98, 98, 99, 99, 100, 0x110000]).view("U2")},
        {"classes": np.full(4, np.nan)},
    ],
)
def test_values_that_no_fit_gives_are_refused(saved, change):
    arrays = dict(np.load(saved))
    rewrite(
        saved,
        arrays
        | {
            name: np.broadcast_to(value, arrays.get(name, value).shape)
            for name, value in change.items()
        },
    )
    with pytest.raises(ValueError, match="cannot load"):
        load_model(saved)


def rewrite_promise(path, change):
    arrays = dict(np.load(path))
    document = json.loads(arrays["document"].tobytes())
    change(document["promise"])
    rewrite(path, arrays | {"document": np.frombuffer(json.dumps(document).encode(), np.uint8)})


@pytest.mark.parametrize("unknown", [{}, ["other"]])
def test_the_unknown_label_must_be_a_plain_value(saved, unknown):
    rewrite_promise(saved, lambda promise: promise.update(unknown=unknown))
    with pytest.raises(ValueError, match=r"cannot load.*unknown"):
        load_model(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite(saved, {**np.load(saved), "format_version": np.array(3)})
    with pytest.raises(ValueError, match=r"version 3.*upgrade"):
        load_model(saved)


def test_a_small_file_cannot_declare_huge_arrays(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    with zipfile.ZipFile(tmp_path / "huge", "w") as archive:
        archive.writestr("decoding.code.npy", header.getvalue())
    with pytest.raises(ValueError, match="declares a shape"):
        load_model(tmp_path / "huge")
    np.savez_compressed(tmp_path / "packed.npz", zeros=np.zeros(10**6))
    with pytest.raises(ValueError, match="compressed"):
        load_model(tmp_path / "packed.npz")


def test_complex_arrays_are_refused(saved):
    with np.load(saved) as file:
        arrays = dict(file)
    arrays["rejector.thresholds"] = arrays["rejector.thresholds"] + 1j
    rewrite(saved, arrays)
    with pytest.raises(ValueError, match="holds complex numbers"):
        load_model(saved)
