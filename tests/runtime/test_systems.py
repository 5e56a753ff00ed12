"""Threads, forks, signals, memory and Dask."""

import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import demur
import joblib
import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier, MaxReject
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import assert_same, run_python, with_peak_bytes

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc or sets a memory cap")


@pytest.fixture(scope="module")
def model(noisy):
    return ECOCClassifier(LinearSVC(), reject=MaxReject(0.1)).fit(
        noisy[0], np.array(list("abcd"))[noisy[1]]
    )


def test_one_model_serves_many_threads(noisy, model):
    X = np.tile(noisy[2], (10, 1))
    for served in (model.with_reject(MaxReject(0.2)), demur.compile_model(model)):
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(served.decide, [X] * 32))
        for result in results:
            assert_same(result, served.decide(X, n_threads=1))


@posix
def test_every_kernel_agrees_across_threads_and_after_a_fork():
    script = """
        import os, numpy as np, demur
        from support import assert_same, noisy_words
        code = demur.make_code("ovo+ovr", 3)
        scores, y = noisy_words(code, 400_000)
        weights = np.random.default_rng(0).random(len(y))
        model = demur.ECOCClassifier("precomputed", code=code).fit(scores[:500], y[:500])

        def kernels(n):
            labelled = {"n_threads": n, "sample_weight": weights}
            bands = demur.rate_bands(y, scores, code, [0.1, 0.3], **labelled)
            curve = demur.error_reject_curve(y, scores[:, 3:].argmax(1), scores[:, 3], **labelled)
            return [
                bands,
                curve,
                demur.error_reject_hull([curve, curve], n_threads=n),
                demur.roc_hull(y == 0, scores[:, 3], **labelled),
                demur.cost_bands(y, scores[:, :1], code[:, 3:4], (6, 3, 1, 1), **labelled),
                demur.decode(scores, code, n_threads=n),
                demur.class_losses(scores, code, n_threads=n),
                demur.trimmed_loss_hull(y, scores, code, bands, **labelled),
                model.decide(scores, n_threads=n),
            ]

        expected = kernels(1)
        list(map(assert_same, kernels(2), expected))
        if not os.fork():
            list(map(assert_same, kernels(2), expected))
            os._exit(0)
        assert os.wait()[1] == 0
    """
    # Python warns of a fork beside the threads of the BLAS.
    run_python(script, PYTHONWARNINGS="ignore::DeprecationWarning")


@linux
@pytest.mark.parametrize(
    ("variable", "argument", "expected"), [("1", None, 0), ("3", None, 2), ("3", 1, 0), ("1", 2, 1)]
)
def test_the_thread_count_is_respected(variable, argument, expected):
    script = f"""
        import os, threading, numpy as np, demur
        code, scores = demur.make_code("dense", 200, random_state=0), np.ones((200_000, 77))
        counts, done = [], threading.Event()
        def watch():
            while not done.wait(0.001):
                counts.append(len(os.listdir("/proc/self/task")))
        watcher = threading.Thread(target=watch)
        watcher.start()
        before = len(os.listdir("/proc/self/task"))
        for _ in range(10):
            demur.decode(scores, code, n_threads={argument})
        done.set()
        watcher.join()
        # A thread that has just ended may still be listed.
        assert np.quantile(counts, 0.8, method="lower") - before == {expected}
    """
    run_python(script, OMP_NUM_THREADS=variable)


@posix
def test_ctrl_c_stops_a_call_that_would_take_minutes():
    run_python("""
        import os, signal, threading, numpy as np, demur
        code = np.random.default_rng(0).choice(np.int8([-1, 1]), (30_000, 64))
        line, y = np.ones(50_000_064, np.float32), np.zeros(10**6, int)
        scores = np.lib.stride_tricks.sliding_window_view(line, 64)
        for call in (
            lambda: demur.decode(scores, code),
            lambda: demur.trimmed_loss_hull(y, scores[: len(y)], code, np.zeros((99, 64, 2))),
        ):
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                call()
            except KeyboardInterrupt:
                continue
            raise AssertionError("the call ran to its end")
    """)


@linux
def test_limits_are_refused_before_anything_is_built():
    script = """
        import resource, numpy as np, pytest, demur
        from sklearn.svm import LinearSVC
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        X, y = np.zeros((80_000, 1)), np.arange(80_000) // 2
        for call in (
            lambda: demur.make_code("exhaustive", 40),
            lambda: demur.make_code("ovo", 5000),
            lambda: demur.make_code("dense", 10**9),
            lambda: demur.make_code("sparse", 30_000, n_columns=10**6),
            lambda: demur.decode(np.zeros((1, 2)), np.broadcast_to(np.int8(1), (10**5, 10**6))),
            lambda: demur.discriminant_code(X, y),
            lambda: demur.ECOCClassifier(LinearSVC()).fit(X, y),
        ):
            with pytest.raises(ValueError, match="limit"):
                call()
    """
    run_python(script, OPENBLAS_NUM_THREADS="1")


@pytest.mark.parametrize(("dtype", "order"), [("f4", "F"), ("i2", "C")])
def test_a_mapped_file_is_scored_in_blocks(noisy, model, tmp_path, dtype, order):
    rows, repeats = (10 * noisy[2]).astype(dtype), 1000
    np.save(tmp_path / "rows.npy", np.asarray(np.tile(rows, (repeats, 1)), order=order))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    decided, peak = with_peak_bytes(model.decide, mapped)
    assert peak - sum(values.nbytes for values in decided.to_dict().values()) < 40e6
    assert_same(decided.confidence, np.tile(model.decide(rows).confidence, repeats))


def test_other_learners_see_blocks_and_errors_name_the_row_in_the_batch(noisy, model):
    sizes = []

    class Recording(GaussianNB):
        def predict_proba(self, X):
            sizes.append(len(X))
            return super().predict_proba(X)

    X = np.tile(noisy[2], (250, 1))
    other = ECOCClassifier(Recording(), code="ordinal").fit(*noisy[:2])
    assert_same(other.predict_proba(X)[-2400:], other.predict_proba(noisy[2]), 1e-9)
    assert max(sizes) < len(X) / 2
    X[555_555, 3] = np.nan
    with pytest.raises(ValueError, match="row 555555, column 3"):
        model.decide(X)


def test_iterators_of_batches(noisy, model):
    batches = [noisy[2][:100], noisy[2][:0], noisy[2][100:]]
    assert_same(model.decide(iter(batches)), model.decide(noisy[2]))
    assert [len(part) for part in model.decide_batches(batches)] == [100, 0, 2300]
    assert model.decide(iter([])).label.dtype == model.classes_.dtype


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_training_on_a_dask_cluster(noisy, model, client):
    local = ECOCClassifier(GaussianNB(), reject=model.reject).fit(*noisy[:2])
    with joblib.parallel_config(backend="dask"):
        remote = clone(local).set_params(n_jobs=-1).fit(*noisy[:2])
    assert_same(remote.decide(noisy[2]), local.decide(noisy[2]), 1e-9)
    executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2 and sum(executed.values()) > 0


def test_scoring_on_a_dask_cluster(noisy, model, client):
    import dask.array as da
    import dask.dataframe as dd

    for served in (model, demur.compile_model(model)):
        lazy = served.decide(da.from_array(noisy[2], chunks=(700, 3)))
        assert isinstance(lazy.label, da.Array)
        assert_same(demur.Decisions(**lazy.to_dict()), model.decide(noisy[2]))
    frame = pd.DataFrame(noisy[2], columns=list("abcdefgh"), index=range(7, 2407))
    pipeline = make_pipeline(StandardScaler(), clone(model)).fit(frame, model.classes_[noisy[3]])
    partitions = dd.from_pandas(frame, npartitions=4)
    found = demur.decide(pipeline, partitions.loc[701:])
    expected = demur.decide(pipeline, frame).to_pandas(frame.index).loc[701:]
    pipeline[-1].set_params(reject=None).fit(noisy[0], model.classes_[noisy[1]])
    pd.testing.assert_frame_equal(found.compute(), expected, check_dtype=False)
    assert demur.reject_report(expected["label"], found.compute()).total_risk == 0


def test_a_model_unpickled_from_unaligned_buffers(noisy, model):
    for served in (model, demur.compile_model(model)):
        buffers = []
        data = pickle.dumps(served, 5, buffer_callback=buffers.append)
        shifted = [memoryview(b"\0" + buffer.raw().tobytes())[1:] for buffer in buffers]
        assert_same(pickle.loads(data, buffers=shifted).decide(noisy[2]), model.decide(noisy[2]))
