"""Threads, signals and child processes."""

import importlib.util
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nearwise as nw

# Scoring all pairs of `many` takes hours, so a script that ends has stopped the work or run beside it.
PRELUDE = """
    import os, signal, threading, time
    import numpy as np
    import nearwise as nw

    many = np.tile(np.random.default_rng(0).integers(-100, 100, (2000, 64), np.int8), (2000, 1))
"""


def test_threads_search_one_index_at_once():
    random = np.random.default_rng(0)
    index = nw.Index(random.standard_normal((20_000, 48), np.float32))
    batches = [random.standard_normal((size, 48)) for size in [1, 3, 200, 17] * 8]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(index.search, batches))
    for batch, answer in zip(batches, answers, strict=True):
        assert_array_equal(answer, index.search(batch))


@pytest.mark.parametrize("call", ["index.join(1)", "index.search(many, 1)", "nw.knn(many, many, 1, route='direct')"])
def test_ctrl_c_stops_long_work_and_the_index_still_works(run_python, call):
    script = f"""{PRELUDE}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
    index = nw.Index(many, route="direct")
    # The timer is a Python thread, so it fires only if the search has released the GIL.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        {call}
    except KeyboardInterrupt:
        print("stopped", index.like(5, 2)[1])
    """
    assert run_python(script) == "stopped [2005 4005]\n"


def test_ctrl_c_stops_a_self_join_of_codes(run_python):
    script = """
    import os, signal, threading
    import numpy as np
    import nearwise as nw
    signal.signal(signal.SIGINT, signal.default_int_handler)
    items = np.random.default_rng(0).integers(0, 256, (2_000_000, 32), dtype=np.uint8)
    index = nw.Index(items, device="cpu")
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        index.join(1)
    except KeyboardInterrupt:
        print("stopped", index.search(items[7], 1)[1])
    """
    assert run_python(script) == "stopped [7]\n"


def test_python_exits_cleanly_while_a_daemon_thread_searches(run_python):
    script = f"""{PRELUDE}
    class SlowExit:
        def __del__(self, sleep=time.sleep):
            sleep(0.3)  # Long enough for the search to ask for the GIL of an interpreter that is closing.

    import sys
    sys.modules["slow_exit"] = SlowExit()
    threading.Thread(target=nw.knn, args=(many, many, 1), kwargs=dict(route="direct"), daemon=True).start()
    time.sleep(0.2)
    print("leaving")
    """
    assert run_python(script) == "leaving\n"


def test_a_forked_child_gets_the_same_answer(run_python):
    script = f"""{PRELUDE}
    import warnings
    warnings.simplefilter("ignore", DeprecationWarning)  # Python warns of any fork beside threads.
    items, queries = many[:100_000], many[:300]
    index = nw.Index(items)
    before = index.search(queries)
    if os.fork() == 0:
        signal.alarm(120)
        answers = index.search(queries), nw.Index(items).search(queries), nw.knn(items, queries)
        os._exit(0 if all(np.array_equal(answer, before) for answer in answers) else 1)
    print(os.wait()[1], np.array_equal(index.search(queries), before))
    """
    assert run_python(script) == "0 True\n"


def test_numpy_is_the_only_package_needed(run_python):
    script = """
    import sys
    before = set(sys.modules)
    import nearwise
    nearwise.knn([[1]], [1])
    print(sorted({name.partition(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names))
    """
    assert run_python(script) == "['nearwise', 'numpy']\n"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is too large to install for one test")
@pytest.mark.parametrize("imports", ["torch, nearwise", "nearwise, torch"])
def test_pytorch_tensors_are_searched_whichever_is_imported_first(run_python, imports):
    script = f"""
    import {imports}
    torch.manual_seed(0)
    items = torch.randn(20_000, 64, dtype=torch.bfloat16, requires_grad=True)
    expected = (items[:100].double() @ items.double().T).topk(3).indices
    print(nearwise.knn(items, items[:100], 3, "dot")[1].tolist() == expected.tolist())
    """
    assert run_python(script) == "True\n"
