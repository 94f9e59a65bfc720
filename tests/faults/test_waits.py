"""No wait is for ever: a timeout, Ctrl-C or the process's exit ends it."""

import faulty
import pytest
from faults.scenarios import script

# Far above what a healthy wait takes here. Only waits that are sure to run out take that long.
SHORT = {"TORCHTPU_TIMEOUT": 4}
START = """
        import faulty, pytest, threading, torchtpu as tt
        x = tt.ones(3)
        (x + 1).tolist()
"""


def test_ctrl_c(run_python, faulty_env):
    run_python(script("stalls.py"), faulty_env() | faulty.NO_CACHE | {"TORCHTPU_TIMEOUT": 60})


def test_a_timeout_names_the_stream_the_program_and_its_last_ops(run_python, faulty_env):
    code = """
        place = r"lasted 4s .TORCHTPU_TIMEOUT.: on the default stream of tpu:0, "
        place += r"program \\w+ has not ended on the device: "
        with faulty.injecting("stall_late=LoadedExecutable_Execute"):
            first = tt.exp(x - 1)
            tt.Event().record()
            with pytest.raises(TimeoutError, match=place + r"sub, exp .1 more behind it."):
                (first + 1).tolist()
        assert first.tolist() == [1, 1, 1]
    """
    run_python(START + code, faulty_env() | SHORT)


def test_a_long_compile_says_so_and_exit_does_not_wait_it_out(run_python, faulty_env):
    code = """
        faulty.inject("stall=Client_Compile")
        with pytest.raises(TimeoutError, match=r"program \\w+ is still compiling"):
            tt.tanh(x).tolist()
        print("the end", end="")
        raise SystemExit(3)
    """
    done = run_python(START + code, faulty_env() | SHORT | faulty.NO_CACHE, check=False)
    assert (done.returncode, done.stdout) == (3, "the end"), done.stderr
    assert "still compiling program" in done.stderr


@pytest.mark.parametrize("fault", ["stall_late", pytest.param("stall", marks=pytest.mark.slow)])
def test_exit_leaves_a_stalled_device_behind(fault, run_python, faulty_env):
    code = f"""
        faulty.inject("{fault}=LoadedExecutable_Execute")
        y = x + 1
        tt.Event().record()
        threading.Thread(target=y.tolist, daemon=True).start()
        raise SystemExit(3)
    """
    done = run_python(START + code, faulty_env() | SHORT, check=False)
    assert done.returncode == 3, done.stderr
    assert "exiting while on tpu:0 program" in done.stderr


def test_exit_spares_the_compilers_globals_if_a_thread_loaded_the_core(run_python, faulty_env):
    code = """
        import ctypes, faulty, threading, torchtpu as tt

        def work():
            assert "libtorchtpu" not in open("/proc/self/maps").read()
            x = tt.asarray([1.0])
            faulty.inject("stall=Client_Compile")
            y = tt.tanh(x)
            tt.Event().record()
            # Stands for the destructor of a global that this compile makes.
            libc = ctypes.CDLL(None)
            libc["__cxa_atexit"](libc._exit, ctypes.c_void_p(7), None)

        (thread := threading.Thread(target=work)).start()
        thread.join()
        raise SystemExit(3)
    """
    done = run_python(code, faulty_env() | SHORT | faulty.NO_CACHE, check=False)
    assert done.returncode == 3, done.stderr
    assert "gave up waiting for a compile" in done.stderr


def test_exit_is_clean_while_threads_compile_and_launch(run_python, tmp_path):
    code = """
        import itertools, threading, torchtpu as tt
        sizes, busy = itertools.count(1), threading.Barrier(4, timeout=300)

        def work():
            for turn in itertools.count():
                tt.exp(tt.ones(next(sizes))).tolist()
                if turn == 1:
                    busy.wait()

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        busy.wait()
        raise SystemExit(3)
    """
    done = run_python(code, {"TORCHTPU_CACHE_DIR": tmp_path / "cache", "TORCHTPU_PLUGIN": "cpu"}, check=False)
    assert done.returncode == 3, done.stderr


def test_exit_is_clean_while_threads_are_inside_pytorch(run_python):
    code = """
        import threading, torch
        x, busy = torch.ones(64, 64, device="tpu"), threading.Barrier(4, timeout=300)

        def work():
            (x @ x).cpu()
            busy.wait()
            while True:
                (x @ x).cpu()

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        busy.wait()
        raise SystemExit(3)
    """
    done = run_python(code, check=False)
    assert done.returncode == 3, done.stderr


@pytest.mark.slow
def test_a_program_that_never_ends_times_out_and_is_left_behind(run_python):
    code = '''
        import pytest, torchtpu as tt
        spin = tt.Program("""
            func.func @main(%x: tensor<f32>) -> tensor<f32> {
              %y = stablehlo.while(%v = %x) : tensor<f32>
              cond {
                %c = stablehlo.compare EQ, %v, %v : (tensor<f32>, tensor<f32>) -> tensor<i1>
                stablehlo.return %c : tensor<i1>
              } do {
                %n = stablehlo.negate %v : tensor<f32>
                stablehlo.return %n : tensor<f32>
              }
              return %y : tensor<f32>
            }""")
        assert str(spin(tt.asarray(float("nan"), dtype=tt.float32))[0].tolist()) == "nan"
        with pytest.raises(TimeoutError, match="has not ended on the device"):
            spin(tt.asarray(1.0, dtype=tt.float32))[0].tolist()
    '''
    run_python(code, SHORT | {"TORCHTPU_PLUGIN": "cpu"})


@pytest.mark.slow
def test_a_call_that_never_returns_ends_the_process(run_python, faulty_env):
    code = """
        faulty.inject("stall=Client_BufferFromHostBuffer")
        tt.asarray([1.0, 2.0])
    """
    done = run_python(START + code, faulty_env() | SHORT, check=False)
    assert done.returncode == 70
    assert "PJRT_Client_BufferFromHostBuffer has not returned within 4s" in done.stderr
