"""What needs no kernel."""

import re
import subprocess
import sys
import types
from pathlib import Path

import culprit
import pytest
from culprit import _errors, _installation


def test_classes_are_those_of_cpp():
    table = (_installation.prefix() / "include/culprit/detail/errors.def").read_text()
    rows = re.findall(r"^CULPRIT_ERROR_CLASS\((\w+), (\w+)", table, re.MULTILINE)
    renamed = {"assertion_error": "DeviceAssertionError", "arithmetic_error": "DeviceArithmeticError"}

    def class_of(name):
        return getattr(culprit, renamed.get(name) or name.title().replace("_", ""))

    assert len(rows) > 10
    for name, base in rows:
        assert class_of(name).__bases__ == (class_of(base),)
        assert type(_errors.error_of({"type": name, "message": ""})) is class_of(name)


def test_each_field_of_the_manual_is_an_attribute():
    table = (Path(__file__).parents[3] / "docs/reports.md").read_text().split("## JSON")[1].split("## In C++")[0]
    fields = {name for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for name in re.findall(r"\w+", cell)}
    assert fields == {name for name, value in vars(culprit.Error).items() if isinstance(value, _errors.Field)}


def test_error_can_be_made_from_its_text():
    error = culprit.BoundsError("in a worker")
    assert (str(error), error.line, error.values) == ("in a worker", None, {})


def test_command_is_the_tool_of_the_same_version():
    said = subprocess.check_output([sys.executable, "-m", "culprit", "--version"], text=True)
    assert said.startswith(f"culprit {culprit.__version__} ")


def test_functions_work_without_checked_code():
    culprit.configure("check=deferred")
    with culprit.checked("nothing"):
        culprit.check()
    with pytest.raises(culprit.InvalidArgument, match="colour"):
        culprit.configure("colour=red")


def test_checked_refuses_what_it_cannot_wait_for():
    async def coroutine():
        pass

    def generator():
        yield

    for function in (coroutine, generator):
        with pytest.raises(TypeError, match="use `with` inside it"):
            culprit.checked()(function)


def test_bad_options_of_enable():
    with pytest.raises(TypeError, match="bound"):
        culprit.enable(bound=True)
    with pytest.raises(ValueError, match=r"^bad --defaults: .*never"):
        culprit.enable(defaults="check=never")


def fake_pytorch(monkeypatch, version="2.11.0", cuda_home=None):
    def jit_compile(name, sources, extra_cflags, extra_cuda_cflags, extra_ldflags):
        raise AssertionError("nothing is to be built")

    builder = types.SimpleNamespace(CUDA_HOME=cuda_home, _jit_compile=jit_compile)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(__version__=version))
    monkeypatch.setitem(sys.modules, "torch.utils", types.SimpleNamespace(cpp_extension=builder))
    monkeypatch.delenv("PYTORCH_NVCC", raising=False)


def test_enable_without_pytorch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(RuntimeError, match="cannot import its builder.*culprit build"):
        culprit.enable()


def test_enable_with_an_old_pytorch(monkeypatch):
    fake_pytorch(monkeypatch, version="1.13.1")
    with pytest.raises(RuntimeError, match=r"does not know how PyTorch 1\.13\.1 builds"):
        culprit.enable()


def test_enable_without_nvcc(monkeypatch, tmp_path):
    fake_pytorch(monkeypatch, cuda_home=str(tmp_path))
    with pytest.raises(RuntimeError, match=f"cannot find nvcc in {tmp_path}/bin"):
        culprit.enable()
