import copy
import inspect
import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import culprit
import ops
import pytest


@pytest.fixture(params=["sync", "deferred"])
def mode(request):
    culprit.configure(f"check={request.param}")
    yield request.param
    culprit.check()


@pytest.fixture
def deferred():
    culprit.configure("check=deferred")
    yield
    culprit.check()


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


def failure_of(n):
    with pytest.raises(culprit.DeviceAssertionError) as caught, culprit.checked():
        ops.launch(ops.LIMIT, n)
    return caught.value


@pytest.mark.parametrize("waits", [False, True])
def test_failure_has_its_class_and_fields(mode, waits):
    with pytest.raises(culprit.DeviceAssertionError) as caught, culprit.checked("epoch 1"), culprit.checked("é 3"):
        line = next_line()
        ops.launch(ops.LIMIT, 9)
        if waits:
            ops.synchronize()
    error = caught.value
    assert isinstance(error, culprit.KernelError) and isinstance(error, RuntimeError)
    assert (error.file, error.line, error.values) == (str(ops.SOURCE), ops.ASSERT_LINE, {"n": "9"})
    assert (error.context, error.context_alive, error.index, error.candidates) == (["epoch 1", "é 3"], True, None, [])
    assert (error.python["file"], error.python["line"]) == (__file__, line)
    assert f"called from Python at {__file__}:{line}, in test_failure" in str(error)
    assert error.report == culprit.last_report() and str(error) == error.message
    with culprit.checked():
        ops.launch(ops.LIMIT, 0)


def test_python_line_is_not_guessed(deferred):
    with pytest.raises(culprit.DeviceAssertionError) as caught, culprit.checked():
        ops.launch(ops.LIMIT, 0)
        line = next_line()
        ops.launch(ops.LIMIT, 9)
    assert caught.value.python is None or caught.value.python["line"] == line


def test_python_line_of_a_call_without_the_lock(mode):
    with pytest.raises(culprit.DeviceAssertionError) as caught, culprit.checked():
        ops.launch_without_lock(ops.LIMIT, 9)
    function = (caught.value.python or {}).get("function")
    assert function == "launch_without_lock" or (mode == "deferred" and function is None)


def test_refused_launch(mode):
    with pytest.raises(culprit.InvalidBlockSize) as caught, culprit.checked():
        ops.launch(ops.THREADS, 2000)
    assert (caught.value.requested, caught.value.max, caught.value.python["file"]) == (2000, 1024, __file__)


def test_refused_launch_that_the_extension_ignores(mode):
    with pytest.raises(culprit.InvalidBlockSize), culprit.checked():
        ops.with_lock.launch_and_ignore_refusal(2000)


def test_failure_on_another_thread_that_reaches_the_block(mode):
    def work():
        ops.launch(ops.LIMIT, 9)
        ops.synchronize()

    with pytest.raises(culprit.DeviceAssertionError), culprit.checked(), ThreadPoolExecutor() as pool:
        pool.submit(work).result()


def test_failure_that_another_thread_has_handled_is_not_raised(mode):
    def work():
        with pytest.raises(RuntimeError):
            ops.launch(ops.LIMIT, 9)
            ops.synchronize()

    with culprit.checked():
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert culprit.last_report() is None or culprit.last_report()["context_alive"]


def test_swallowed_failure_is_raised(mode):
    with pytest.raises(culprit.DeviceAssertionError), culprit.checked():
        ops.without_lock.launch_for_text(ops.LIMIT, 9)
        ops.without_lock.wait_for_code()


def test_failure_is_raised_as_its_class_once(mode):
    with culprit.checked():
        assert [failure_of(n).values["n"] for n in range(5, 100)] == [str(n) for n in range(5, 100)]


@pytest.mark.parametrize(
    "other", [ValueError("bad"), RuntimeError("CUDA error: of an earlier time"), KeyboardInterrupt()]
)
def test_other_exceptions_pass(mode, other):
    failure_of(9)
    with pytest.raises(type(other)) as caught, culprit.checked("label"):
        raise other
    assert caught.value is other and failure_of(9).context == []


def test_pending_failure_is_raised_over_what_it_may_have_caused(deferred):
    with pytest.raises(culprit.DeviceAssertionError) as caught, culprit.checked():
        ops.without_lock.launch_for_text(ops.LIMIT, 9)
        raise ValueError("the result is wrong")
    assert isinstance(caught.value.__context__, ValueError)


def test_decorator(mode):
    @culprit.checked("step")
    def step(n):
        ops.launch(ops.LIMIT, n)
        return n

    assert step(1) == 1
    with pytest.raises(culprit.DeviceAssertionError, match="context: step"):
        step(9)


def test_bad_option_changes_nothing(mode):
    with pytest.raises(culprit.InvalidArgument, match="'sometimes'"):
        culprit.configure("on_error=abort:check=sometimes")
    assert failure_of(9).context_alive


def test_callbacks(mode, capfd):
    reports, lines = [], []
    culprit.configure("repeat=0")
    culprit.on_failure(reports.append)
    culprit.on_log(lines.append)
    error = failure_of(9)
    culprit.on_failure(None)
    culprit.on_log(None)
    assert capfd.readouterr().err == ""
    failure_of(8)
    assert reports == [error.report]
    assert len(lines) == 1 and "assertion failed: n < 4" in lines[0]


def test_callback_that_raises(mode, capfd):
    culprit.on_failure(lambda report: 1 / 0)
    assert failure_of(9).values == {"n": "9"}
    culprit.on_failure(None)
    assert "ZeroDivisionError" in capfd.readouterr().err


@pytest.mark.parametrize("clone", [copy.copy, lambda error: pickle.loads(pickle.dumps(error))])
def test_error_can_be_copied(clone):
    error = failure_of(9)
    twin = clone(error)
    assert (type(twin), str(twin), twin.report, twin.line) == (type(error), str(error), error.report, error.line)


def fail():
    raise failure_of(9)


def test_error_crosses_processes():
    with multiprocessing.get_context("spawn").Pool(1) as pool, pytest.raises(culprit.DeviceAssertionError) as caught:
        pool.apply(fail)
    assert caught.value.values == {"n": "9"}
