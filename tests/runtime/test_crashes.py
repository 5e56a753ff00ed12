"""Calls that must end in a result or an exception, whatever happens around them."""

import os
import platform
import threading

import demur
import numpy as np
import pytest
from support import run_python

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")
glibc = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="reads /proc or calls into the C library"
)


@glibc
def test_a_daemon_thread_may_score_while_the_process_exits():
    script = """
        import ctypes, threading, time, numpy as np, demur
        # An exit handler that sleeps, as those of GPU and tracing libraries can.
        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc.sleep, ctypes.c_void_p(2), None)
        scores = np.random.default_rng(0).normal(size=(100_000, 64))
        code = demur.make_code("dense", 100, n_columns=64, random_state=0)
        labels = np.arange(len(scores)) % 100

        def score():
            while True:
                demur.trimmed_loss_hull(labels, scores, code, np.zeros((999, 64, 2)))

        threading.Thread(target=score, daemon=True).start()
        time.sleep(0.5)
        print("done")
    """
    assert run_python(script) == ["done"]


@glibc
@pytest.mark.parametrize("kind", ["linear", "sparse", "kernel", "classes"])
def test_a_lack_of_memory_is_a_memory_error(kind, tmp_path, monkeypatch):
    # Freed memory then goes back to the system, and the limit is all the room there is.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "65536")
    # Else the arenas that training threads leave behind would be room too.
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    script = """
        import os, resource, sys, warnings, numpy as np, demur
        from scipy import sparse
        from sklearn.linear_model import RidgeClassifier
        from sklearn.svm import SVC

        warnings.simplefilter("ignore")
        kind, path = sys.argv[1:]
        rng = np.random.default_rng(0)
        y = np.arange(600) % 3
        learner, code = RidgeClassifier(), "ovr"
        if kind == "linear":
            X, y = rng.normal(size=(30, 100_000)), y[:30]
        elif kind == "sparse":
            X = sparse.random(600, 2_000_000, 1e-4, "csr", random_state=rng)
        elif kind == "kernel":
            X, learner = rng.normal(size=(600, 1000)), SVC()
        else:
            X, y = rng.normal(size=(1200, 2000)), np.arange(1200) % 600
            learner = "precomputed"
            code = rng.choice([-1, 1], (600, 2000))
        model = demur.ECOCClassifier(learner, code=code, decoder="loss").fit(X, y)
        demur.compile_model(model).save(path)

        def attempt(call, megabytes):
            with open("/proc/self/statm") as file:
                used = int(file.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + int(megabytes * 2**20), -1))
            try:
                call()
            except MemoryError:
                return "refused"
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
            return "prepared"

        for call in (lambda: demur.load_model(path), lambda: demur.compile_model(model)):
            print(*(attempt(call, megabytes) for megabytes in np.geomspace(1, 400, 40)))
    """
    outcomes = np.reshape(run_python(script, kind, tmp_path / "model.npz"), (2, -1))
    assert list(outcomes[:, 0]) == ["refused"] * 2
    assert list(outcomes[:, -1]) == ["prepared"] * 2


CODE = demur.make_code("ovr", 3)
RANKING_CALLS = {
    "roc_hull": lambda y, scores: demur.roc_hull(y == 0, scores[:, 0]),
    "error_reject_curve": lambda y, scores: demur.error_reject_curve(y, 0 * y, scores[:, 0]),
    "cost_bands": lambda y, scores: demur.cost_bands(y, scores, CODE, [1, 1, 0.2, 0.2]),
    "rate_bands": lambda y, scores: demur.rate_bands(y, scores, CODE, [0.1, 0.3]),
    "trimmed_loss_hull": lambda y, scores: demur.trimmed_loss_hull(
        y, scores, CODE, np.zeros((2, 3, 2))
    ),
}


@pytest.mark.parametrize("name", RANKING_CALLS)
def test_an_array_that_changes_during_a_call_gives_a_result_or_a_runtime_error(name):
    call = RANKING_CALLS[name]
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300_000)
    original = np.asfortranarray(rng.normal(size=(len(y), 3)) + CODE[y])
    scores = original.copy(order="F")
    expected = call(y, scores)
    done = threading.Event()

    def flip():
        while not done.is_set():
            np.negative(scores, out=scores)

    writer = threading.Thread(target=flip)
    writer.start()
    messages = []
    try:
        for _ in range(30):
            try:
                call(y, scores)
            except RuntimeError as error:
                messages.append(str(error))
    finally:
        done.set()
        writer.join()
    assert all("changed while demur was reading it" in message for message in messages)
    assert repr(call(y, original)) == repr(expected)


@posix
def test_signal_handlers_run_during_the_search_for_a_code():
    # Signals that wait for the end of a call merge into one, so a third shows that none waited.
    script = """
        import signal
        from demur import _core

        count = 0

        def handle(*_):
            global count
            count += 1
            if count == 3:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        try:
            _core.random_code(30_000, 600, 0.0, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(script) == ["interrupted"]
