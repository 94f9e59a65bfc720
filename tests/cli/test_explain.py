"""`torchtpu explain`, on scripts in which each problem is marked by a comment."""

import pytest

from torchtpu import _abi
from torchtpu._cli.explain import source
from torchtpu._cli.explain.timeline import Timeline

PLANTED = """
    import sys
    import numpy as np
    import torch
    import old_code

    library = torch.library.Library("cpu_only", "DEF")
    library.define("double(Tensor x) -> Tensor")
    library.impl("double", lambda x: x * 2, "CPU")
    print("arguments:", sys.argv[1:])

    def ragged():
        weight = torch.ones(16, 16).to("tpu")
        for length in (3, 4, 5):
            x = torch.ones(length, 16).to("tpu")  # shape
            (x @ weight).sum().item()

    def branching():
        x = torch.ones(8).to("tpu")
        for op in (torch.sin, torch.cos, torch.exp):
            y = (x + 1) * 2 - x
            y = op(y)  # op
            y.sum().item()

    def waiting():
        x = torch.ones(8).to("tpu")
        for _ in range(6):
            x = x * 2
            if x.sum() > 1000:  # sync
                break

    ragged(), branching(), waiting()
    for _ in range(5):
        torch.ops.cpu_only.double(torch.ones(4, device="tpu"))  # fallback
    wide = torch.from_numpy(np.ones((8, 8))).to("tpu")  # float64
    wide = (wide + 1).exp()
    layer = torch.nn.Linear(130, 256).to("tpu")
    layer(torch.ones(8, 130, device="tpu")).sum().backward()  # tiles
    heads = torch.ones(1, 1, 8, 130, device="tpu")
    torch.nn.functional.scaled_dot_product_attention(heads, heads, heads)  # attention
    compared = torch.from_numpy(np.ones((8, 8))).to("tpu")  # narrow
    compared > 0, compared.argmax(), compared.float()
    torch.from_numpy(np.ones((8, 8))).to("tpu").float()

    import concurrent.futures, threading

    def late():
        threading.main_thread().join()
        torch.ones(4, dtype=torch.float64, device="tpu")  # thread

    threading.Thread(target=late, name="trainer").start()
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    idle = concurrent.futures.ThreadPoolExecutor()
    idle.submit(int)
    sys.exit()
"""
OLD_CODE = """
    def unused(model, device):
        import torch_xla.core.xla_model as xm  # import
        model.cuda()  # cuda
        model.to("cuda:0")  # name
        xm.mark_step()  # mark
        return device == "cuda"
"""


@pytest.fixture(scope="module")
def planted(module_cli):
    module_cli.write(OLD_CODE, "old_code.py")
    return module_cli.json("explain", module_cli.write(PLANTED), "--json", "-x", TORCHTPU_FALLBACK="allow")


EXPECTED = [
    ("script.py", "shape", "recompile", "float32 (3, 16), then float32 (4, 16)"),
    ("script.py", "op", "recompile", "cos (script.py:22) ran in place of sin"),
    ("script.py", "sync", "host_sync", "6 times"),
    ("script.py", "fallback", "fallback", "cpu_only::double"),
    ("script.py", "float64", "float64", "2 ops"),
    ("script.py", "tiles", "tile_padding", "130 to 256"),
    ("script.py", "attention", "tile_padding", "attention pads 130 to 256"),
    ("script.py", "narrow", "float64", "2 ops"),
    ("script.py", "thread", "float64", "made by ones"),
    ("old_code.py", "import", "torch_xla", "torch_xla.core.xla_model"),
    ("old_code.py", "cuda", "cuda", ".cuda()"),
    ("old_code.py", "name", "cuda", "cuda:0"),
    ("old_code.py", "mark", "torch_xla", "xm.mark_step()"),
]


@pytest.mark.parametrize("file, mark, kind, words", EXPECTED, ids=[case[1] for case in EXPECTED])
def test_names_each_problem_and_its_line(module_cli, planted, file, mark, kind, words):
    place = str(module_cli.folder / file), module_cli.line(mark, file)
    (finding,) = [it for it in planted["findings"] if (it["file"], it["line"]) == place]
    assert finding["kind"] == kind
    assert words in finding["problem"] and finding["fix"]


def test_reports_nothing_else_and_ranks_by_time(planted, undocumented):
    assert len(planted["findings"]) == len(EXPECTED)
    seconds = [finding["seconds"] for finding in planted["findings"]]
    assert seconds == sorted(seconds[:4], reverse=True) + [None] * 9 and seconds[3] > 0
    assert undocumented(planted) == set() and planted["compared_ops"] is None


LEFTOVERS = """
    import torch
    import torch as th
    import torch.cuda.nvtx  # left
    from torch.cuda.amp import autocast  # left
    from torch import cuda, nn  # left
    from . import cuda as ours

    def train(model, device="cuda"):  # left
        torch.device("cuda" if model else "cpu")  # left
        name: str = "cuda"  # left
        options = {"device": "cuda"}  # left
        device, dtype = "cuda", torch.half  # left
        device = device or f"cuda:{model}"  # left
        device = "cuda:%d" % 1  # left
        cuda.synchronize()  # left
        th.cuda.synchronize()  # left
        with autocast():  # left
            return "cuda:0"  # left

    def choose(parser, device: Literal["cuda"]):
        parser.add_argument("--device", choices=["cpu", "cuda"], help=f"{device}cuda")
        if device == "cuda" or device in ("cuda", "cpu") or device.startswith("cuda") or device != f"cuda:{parser}":
            return {"cuda": nn.ReLU(), "cpu": torch.ones(1)}["cuda"], ours.run()
        print("cuda", hasattr(th, "cuda"), parser.get("cuda"))
        parser.get("device", "cuda")  # left
        for device in ("cpu", "cuda"):  # left
            pass
        match device:
            case "cuda":
                pass
"""


def test_finds_cuda_wherever_it_is_used_and_not_where_it_is_only_mentioned(cli):
    found = [finding.line for finding in source.leftovers(str(cli.folder / cli.write(LEFTOVERS)))]
    assert found == [number for number, line in enumerate(LEFTOVERS.splitlines(), 1) if line.endswith("# left")]


def test_compiles_that_overlap_count_once():
    spans = [("a", 0, 4), ("b", 1, 2), ("c", 3, 5), ("other", 4, 8), ("a", 7, 9)]
    timeline = Timeline([(_abi.SPAN_COMPILE, name, start * 10**9, end * 10**9) for name, start, end in spans])
    assert timeline.seconds_compiling({"a", "b", "c"}) == 7


def test_a_clean_script_has_no_problems(cli):
    script = """
        import torch
        from torch import nn

        model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10)).to("tpu")
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for step in range(30):
            x, y = torch.randn(8, 784).to("tpu"), torch.randint(10, (8,)).to("tpu")
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            if step % 5 == 4:
                print(loss.item())
        torch.save({f"{key}{copy}": it.cpu() for key, it in model.state_dict().items() for copy in "ab"}, "model.pt")
    """
    (report,) = cli("explain", cli.write(script)).stdout.splitlines()
    assert report.endswith("no problems found.")
    assert (cli.folder / "model.pt").exists()


@pytest.mark.slow
def test_a_script_that_fails_shows_its_own_traceback_and_is_still_explained(cli):
    done = cli("explain", cli.write("import torch\ndef move(x):\n    return x.cuda()\nmove(None)"), status=1)
    frames = [line.strip() for line in done.stderr.splitlines() if line.startswith("  File")]
    assert frames == [f'File "{cli.folder}/script.py", line {at}' for at in ("4, in <module>", "3, in move")]
    assert "1. script.py:3: cuda\n   | return x.cuda()" in done.stdout


NUMERICS = """
    import sys
    import torch

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True).to("tpu")
    x = torch.randn(2, 4, 8, device="tpu")
    if sys.argv[1] == "clean":
        layer(x, torch.full((4, 4), -torch.inf, device="tpu").triu(1)).square().mean().backward()
        torch.optim.AdamW(layer.parameters()).step()
    if sys.argv[1] == "forward":
        y = (x - 10).log()  # forward
        (y + 1).sqrt()
    if sys.argv[1] == "backward":
        (torch.zeros(3, device="tpu", requires_grad=True).sqrt() * 0).sum().backward()  # backward
    if sys.argv[1] == "denormal":
        torch.full((3,), 1e-40).to("tpu").mul_(1e30)  # denormal
    if sys.argv[1] == "upload":
        torch.tensor([1, torch.nan]).to("tpu").exp()  # upload
    if sys.argv[1] == "literal":
        torch.tensor([1, torch.nan], device="tpu").exp()  # literal
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "case, kind, words",
    [
        ("forward", "nan", "aten.log"),
        ("backward", "nan", "SqrtBackward"),
        ("denormal", "mismatch", "aten.mul_"),
        ("upload", "nan", "arrived from the host"),
        ("literal", "nan", "arrived from the host"),
    ],
)
def test_numerics_finds_the_first_op_that_goes_wrong(cli, case, kind, words):
    (finding,) = cli.json("explain", "--numerics", cli.write(NUMERICS), case)["findings"]
    assert (finding["kind"], finding["line"]) == (kind, cli.line(case))
    assert words in finding["problem"]


@pytest.mark.slow
def test_numerics_passes_a_sound_training_step(cli):
    report = cli.json("explain", "--numerics", cli.write(NUMERICS), "clean")
    assert report["findings"] == [] and report["ops"] > 100 and report["compared_ops"] > 50


def test_numerics_does_not_pass_what_it_has_not_compared(cli):
    script = cli.write("import torchtpu\ntorchtpu.ops.log(torchtpu.ones(3) - 5)")
    report = cli("explain", "--numerics", script).stdout
    assert "nothing was compared" in report and "compared 0 ops" in report and "no problems" not in report
