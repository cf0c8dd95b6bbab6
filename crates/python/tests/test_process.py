"""Imports, threads and forks."""

import inspect
import re
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import ordinate
import pytest

CRATE = Path(__file__).parents[1]
FORK = """
import os, signal, sys, torch, ordinate

x = torch.arange(2_000_000, device=sys.argv[1]).view(8, -1)
ordinate.topk(x, 1)
if os.fork() == 0:
    signal.alarm(30)
    try:
        print(ordinate.topk(x, 1).indices[0].item(), flush=True)
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


def run(code, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_no_array_library_is_imported():
    assert run("import sys, ordinate; print({'torch', 'numpy'} & set(sys.modules))") == "set()\n"


def test_numpy_works_without_torch():
    code = """
        import sys
        sys.modules["torch"] = None
        import numpy, ordinate
        print(ordinate.topk(numpy.arange(3), 1).values)
    """
    assert run(code) == "[2]\n"


def test_an_old_torch_is_a_clear_error():
    code = """
        import torch, ordinate
        del torch.Tensor.__dlpack_c_exchange_api__
        try:
            ordinate.topk(torch.ones(3), 1)
        except RuntimeError as error:
            print(error)
    """
    assert "use PyTorch 2.11 or newer" in run(code)


def test_a_forked_child(device):
    assert ("249999" if device == "cpu" else "forked") in run(FORK, device)


def test_the_thread_count_can_be_set():
    before, x = ordinate.get_num_threads(), np.arange(1_000_000)
    try:
        for count in (1, 3):
            ordinate.set_num_threads(count)
            assert ordinate.get_num_threads() == count
            assert ordinate.topk(x, 2).indices.tolist() == [999_999, 999_998]
        with pytest.raises(ValueError, match="at least 1"):
            ordinate.set_num_threads(0)
    finally:
        ordinate.set_num_threads(before)


def test_other_threads_run_during_large_work():
    x, go, ran = np.zeros((100, 100_000), np.float32), threading.Event(), []
    out = ordinate.topk(x, 1)
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # The other thread now gets a turn only if this one gives the lock up.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        for _ in range(200):
            if not ran:
                ordinate.topk(x, 1, out=out)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_calls_keep_no_references():
    x, lengths = np.ones(3), np.array(2)
    before = sys.getrefcount(x), sys.getrefcount(lengths)
    ordinate.topk(x, 1, lengths=lengths)
    assert (sys.getrefcount(x), sys.getrefcount(lengths)) == before


def test_the_stub_and_the_docstring_name_every_argument():
    stub = Path(ordinate.__file__).with_name("_native.pyi").read_text()
    for name in inspect.signature(ordinate.topk).parameters:
        assert f"    {name}: " in stub and f"    {name}: " in ordinate.topk.__doc__


def test_samples_in_the_docs_run():
    pages = [CRATE / "README.md", *sorted(CRATE.glob("../../docs/*.md"))]
    samples = [re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL) for page in pages]
    programs = ["\n".join(page) for page in samples if page]
    assert len(programs) > 2
    run(f"for program in {programs!r}: exec(program, {{}})")


def test_the_example_runs():
    assert run((CRATE / "examples/ragged_rows.py").read_text()).endswith(", -1, -1]\n")
