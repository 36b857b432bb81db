"""What only Python can check of the CUDA back end. The C++ conformance suite checks its answers."""

import numpy as np
import pytest

import nearwise as nw

pytestmark = pytest.mark.skipif("cuda:0" not in nw.devices(), reason="this machine has no cuda:0")

ITEMS = np.random.default_rng(0).standard_normal((5000, 40), dtype=np.float32)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def assert_same(found, expected):
    for ours, right in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, right)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_reads_tensors_on_the_card_in_any_layout(torch, device):
    whole = torch.from_numpy(ITEMS).cuda()
    for tensor in (whole, whole[:, 3:20], whole[::2, ::3], whole.T.contiguous().T, whole.half(), whole.bfloat16()):
        host = tensor.cpu()
        assert_same(nw.Index(tensor, device=device).search(tensor[:7]), nw.knn(host, host[:7], device="cpu"))
        assert_same(nw.knn(tensor, tensor[3], device=device), nw.knn(host, host[3], device="cpu"))


def test_takes_ids_from_the_card(torch):
    index = nw.Index(ITEMS, device="cuda")
    assert_same(index.like(torch.tensor([3, 5]).cuda()), index.like([3, 5]))


def test_waits_for_pytorchs_current_stream(torch):
    index = nw.Index(ITEMS, device="cuda")
    values = torch.from_numpy(ITEMS[:100]).cuda()
    queries = torch.zeros_like(values)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(400_000_000)  # So that a reader who did not wait would see zeros.
        queries.copy_(values)
        assert index.search(queries, k=1)[1].ravel().tolist() == list(range(100))


def test_waits_for_cupys_current_stream():
    cupy = pytest.importorskip("cupy")
    slow_copy = cupy.ElementwiseKernel(
        "float32 x", "float32 y", "for (long long t = clock64(); clock64() - t < 400000000;) {} y = x", "slow_copy"
    )
    index = nw.Index(cupy.asarray(ITEMS), device="cuda")
    values = cupy.asarray(ITEMS[:100])
    queries = cupy.zeros_like(values)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        slow_copy(values, queries)
        assert index.search(queries, k=1)[1].ravel().tolist() == list(range(100))
    assert_same(index.search(values[::-1, ::-1]), index.search(ITEMS[99::-1, ::-1]))


def test_running_out_of_memory_leaves_the_index_usable(torch):
    index = nw.Index(ITEMS, device="cuda")
    torch.cuda.empty_cache()
    hog = torch.empty(torch.cuda.mem_get_info()[0] - 2**25, dtype=torch.uint8, device="cuda")
    with pytest.raises(RuntimeError, match="out of memory"):
        index.search(ITEMS, k=200)
    del hog
    torch.cuda.empty_cache()
    assert_same(index.search(ITEMS, k=200), nw.knn(ITEMS, ITEMS, k=200, device="cpu"))


def test_stays_within_its_budget(torch):
    items = np.random.default_rng(1).integers(0, 256, (1_000_000, 200), dtype=np.uint8)
    nw.knn(items[:5000], items[:300], device="cuda")  # Loads the kernels, which is the runtime's memory.
    free = torch.cuda.mem_get_info()[0]
    index = nw.Index(items, device="cuda", device_memory=2**26)
    assert_same(index.search(items[:300]), nw.knn(items, items[:300], device="cpu"))
    assert free - torch.cuda.mem_get_info()[0] <= 2**26 + 2**23  # It rounds each allocation up to 2 MB.


def test_auto_moves_to_the_card_once_that_pays():
    items = np.random.default_rng(2).integers(0, 256, (1_000_000, 64), dtype=np.uint8)
    index = nw.Index(items, threads=1)
    assert index.explain(items[0]).devices == ["cpu"]
    assert any(index.explain(items[:2000]).devices == ["cuda:0"] for _ in range(10))


def test_a_forked_child_of_a_streaming_index_falls_back_to_the_cpu(run_python):
    script = """
    import os, warnings
    import numpy as np
    import nearwise as nw
    warnings.simplefilter("ignore", DeprecationWarning)  # Python warns of any fork beside threads.
    items = np.random.default_rng(2).integers(0, 256, (1_000_000, 64), dtype=np.uint8)
    index = nw.Index(items, threads=1, device_memory=2**26)
    assert any(index.explain(items[:2000]).devices == ["cuda:0"] for _ in range(20))
    if os.fork() == 0:
        print(index.explain(items[:500]).devices, index.search(items[-1], 1)[1], flush=True)
        os._exit(0)
    print(os.wait()[1])
    """
    assert run_python(script) == "['cpu'] [999999]\n0\n"
