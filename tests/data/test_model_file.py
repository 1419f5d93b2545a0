import datetime
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import dense, sample

import maxent
from maxent.data import model_file

X, y = sample(n_rows=40)
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "sound.maxent"
    maxent.MaxEntClassifier(pairs="observed").fit(X, y).save(path)
    return path


def rewritten(source, target, change):
    """A copy of a model file whose members, as a dict of bytes, went through `change`."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return target


@pytest.mark.parametrize(
    "classes",
    [
        ["a", "007", "=é\x1b"],
        [-1, 7, 2**40],
        [0.0, 1.0, 2.0],
        [False, True, True],
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "options", [{}, {"pairs": "observed"}, {"multiclass": "ovr", "prior_variance": "auto"}], ids=str
)
def test_a_model_comes_back_whole(tmp_path, classes, options):
    model = maxent.MaxEntClassifier(class_weight={classes[0]: 2}, **options).fit(X, [classes[k] for k in y])
    model.save(tmp_path / "model")
    loaded = maxent.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert repr(loaded.predict(X).tolist()) == repr(model.predict(X).tolist())
    assert (type(loaded), loaded.get_params(), loaded.report_) == (
        type(model),
        model.get_params(),
        model.report_,
    )
    assert scipy.sparse.issparse(loaded.coef_) == scipy.sparse.issparse(model.coef_)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    (path := tmp_path / "model").write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(failure):
        maxent.MaxEntClassifier().fit(X, y).save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model", "old")]


def test_labels_that_a_file_cannot_hold_are_refused(tmp_path):
    model = maxent.MaxEntClassifier().fit(X, [datetime.date(2020, 1, k + 1) for k in y])
    with pytest.raises(ValueError, match=r"cannot be saved.*not date"):
        model.save(tmp_path / "model")


def test_foreign_truncated_newer_and_oversized_files(tmp_path, sound, monkeypatch):
    def raise_version(members):
        members["model.json"] = json.dumps({**json.loads(members["model.json"]), "version": 99})

    (tmp_path / "text").write_text("label,text\n")
    (tmp_path / "cut").write_bytes(sound.read_bytes()[:-30])
    np.savez(tmp_path / "arrays.npz", a=y)
    rewritten(sound, tmp_path / "newer", raise_version)
    for name, message in {
        "text": "not a maxent",
        "arrays.npz": "not a maxent",
        "cut": "truncated",
        "newer": "99.*Upgrade",
    }.items():
        with pytest.raises(ValueError, match=f"{name}.*{message}"):
            maxent.load(tmp_path / name)
    monkeypatch.setattr(model_file, "LARGEST_UNPACKED", 100)
    with pytest.raises(ValueError, match="limit"):
        maxent.load(sound)


@given(st.data())
@settings(max_examples=200)
def test_a_damaged_byte_is_noticed_or_harmless(sound, data):
    content = bytearray(sound.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    (path := sound.with_name("damaged")).write_bytes(content)
    try:
        model = maxent.load(path)
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        assert_array_equal(model.predict_proba(X), maxent.load(sound).predict_proba(X))


@given(st.data())
@settings(max_examples=200)
def test_damaged_arrays_with_good_checksums_never_crash_a_kernel(sound, data):
    def damage(members):
        name = data.draw(st.sampled_from(sorted(members)[:-1]))
        content = bytearray(members[name])
        content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
        members[name] = bytes(content)

    try:
        model = maxent.load(rewritten(sound, sound.with_name("damaged"), damage))
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        assert_allclose(model.predict_proba(X), model.predict_proba(dense(X)), atol=1e-9)


def saved_cases():
    for index in sorted(SAVED.glob("v*/expected.json")):
        for name, case in json.loads(index.read_text(encoding="utf-8")).items():
            yield pytest.param(index.with_name(f"{name}.maxent"), case, id=f"{index.parent.name}-{name}")


@pytest.mark.parametrize(("path", "case"), list(saved_cases()))
def test_a_model_of_each_released_version_still_opens(path, case):
    functions = {"features": lambda word, tag: [f"{word[-2:]} {tag}"]} if path.stem == "functions" else {}
    model = maxent.load(path, **functions)
    assert type(model).__name__ == case["class"]
    assert_allclose(model.predict_proba(case["rows"], **case["options"]), case["probabilities"], atol=1e-9)
    assert model.report_.objective == pytest.approx(case["objective"])


def test_a_format_1_model_reads_decimal_commas_as_it_was_trained_to(cli):
    path = SAVED / "v1" / "semicolons.maxent"
    for rows in ("x;k\n1,234;3\n", "x;k\n1.234;3\n", "x,k\n1.234,3\n"):
        (answer,) = cli("predict", path, "a.csv", "--json", a_csv=rows).lines
        assert answer["probabilities"]["low"] == pytest.approx(0.7230212746461573)


def test_a_format_1_model_spells_times_and_objects_as_it_was_trained_to(cli, tmp_path):
    maxent.load(SAVED / "v1" / "times.maxent").save(tmp_path / "again.maxent")
    rows = {"at": [datetime.datetime(2024, 1, 1, hour) for hour in (0, 12)], "x": [1.0, 1.0]}
    assert_allclose(
        maxent.load(tmp_path / "again.maxent").predict_proba(rows)[:, 0],
        [0.6739750962082889, 0.3764038349695632],
    )
    row = '{"items": [{"n": 4, "p": 0.25, "new": true}], "few": [{"n": 1}]}\n'
    (answer,) = cli("predict", SAVED / "v1" / "objects.maxent", "a.jsonl", "--json", a_jsonl=row).lines
    assert answer["probabilities"]["b"] == pytest.approx(0.8730367493471808)


def test_the_present_version_has_saved_models():
    assert (SAVED / f"v{model_file.VERSION}" / "expected.json").exists()
