"""Real processes, killed, starved of disk or run twice. The table must be that of a calm run."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import tifffile
from pandas.testing import assert_frame_equal

from napari_simpa import Settings, SimpaError, localize, open_run
from napari_simpa.run import run
from napari_simpa.simulate.blinking import Scene, simulate

SIMPA = [sys.executable, "-m", "napari_simpa"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm")
    tifffile.imwrite(folder / "movie.tif", simulate(Scene(shape=(600, 32, 32)))[0])
    result = localize(folder / "movie.tif", Settings(emitter={"sweeps": 40}), folder / "run")
    assert len(result.plan) >= 8
    assert len(result.candidates) > 1000
    return result


def command(calm, folder, *options):
    words = ["localize", calm.movie_path, "-o", folder, "--settings", calm.path, *options]
    return SIMPA + list(map(str, words))


def assert_same(folder, calm):
    assert_frame_equal(open_run(folder).candidates, calm.candidates, check_exact=True)


@contextmanager
def started(words, **options):
    with subprocess.Popen(words, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.002)


def blocks_in(folder):
    return len(list(folder.glob("blocks/*.parquet")))


def test_the_same_command_resumes_after_kill_9(calm, tmp_path):
    words = command(calm, tmp_path, "--workers", 1)
    with started(words) as process:
        wait_until(lambda: blocks_in(tmp_path) >= 2, process)
    assert not open_run(tmp_path).complete
    subprocess.run(words, check=True)
    assert_same(tmp_path, calm)


@posix_only
def test_a_second_process_is_refused_and_ctrl_c_keeps_what_is_done(calm, tmp_path):
    words = command(calm, tmp_path, "--workers", 1)
    with started(words, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        wait_until(lambda: blocks_in(tmp_path), process)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(SimpaError, match="Another analysis"):
            localize(calm.movie_path, calm.settings, tmp_path)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert 0 < blocks_in(tmp_path) < len(calm.plan)
    localize(calm.movie_path, calm.settings, tmp_path)
    assert_same(tmp_path, calm)


def hear_ctrl_c():
    """A shell's background jobs, and so their children, ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def with_own_mounts(script, *arguments, cwd):
    """Run a shell script that may mount what only it sees."""
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    probe = [*unshare, "mount -t tmpfs tmpfs ."]
    if not shutil.which("unshare") or subprocess.run(probe, cwd=cwd).returncode:
        pytest.skip("needs a mount namespace of its own")
    words = [*unshare, script, "sh", *map(str, arguments)]
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_same_command_resumes_after_a_full_disk(calm, tmp_path):
    (tmp_path / "disk").mkdir()
    files = [path for path in calm.path.rglob("*") if path.is_file()]
    pages = sum(-(-path.stat().st_size // 4096) for path in files)
    script = f"""
        mount -t tmpfs -o size={pages * 3}k tmpfs disk
        "$@" || cp -R disk/run cut
        mount -o remount,size=100m disk
        "$@"
        cp -R disk/run resumed
    """
    done = with_own_mounts(script, *command(calm, "disk/run"), cwd=tmp_path)
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    assert 0 < blocks_in(tmp_path / "cut") < len(calm.plan)
    assert not list((tmp_path / "cut").rglob("*.part"))
    assert_same(tmp_path / "resumed", calm)


def test_a_run_on_a_read_only_disk_opens_and_takes_thresholds(calm, tmp_path):
    shutil.copytree(calm.path, tmp_path / "run")
    program = """if True:
        from napari_simpa import open_run
        from napari_simpa.settings import ThresholdSettings
        run = open_run("run")
        print(len(run.localizations))
        run.set_thresholds(ThresholdSettings(scheme="fixed", level=1))
        print(len(run.localizations))
    """
    script = 'mount --bind run run; mount -o remount,bind,ro run; "$@"'
    done = with_own_mounts(script, sys.executable, "-c", program, cwd=tmp_path)
    assert done.stdout.split() == [str(len(calm.localizations)), "0"]
    assert "not saved" in done.stderr


def test_it_runs_without_a_console(calm, tmp_path):
    """Under pythonw, the standard streams are None."""
    program = "import sys, runpy; sys.stdout = sys.stderr = None; runpy.run_module('napari_simpa')"
    subprocess.run([sys.executable, "-c", program, *command(calm, tmp_path)[3:]], check=True)
    assert_same(tmp_path, calm)


LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@pytest.fixture
def scheduler(tmp_path):
    """A `dask scheduler` process, and its address."""
    pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"
    options = [*LOOPBACK, "--port", "0", "--scheduler-file", contact]
    with started([sys.executable, "-m", "dask", "scheduler", *options]) as process:
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"), process)
        yield process, json.loads(contact.read_text())["address"]


def test_a_cluster_gives_the_same_table_though_a_worker_is_killed(calm, tmp_path, scheduler):
    from distributed import Client

    folder, address = tmp_path / "run", scheduler[1]
    worker = [sys.executable, "-m", "dask", "worker", address, *LOOPBACK, "--no-nanny"]
    worker += ["--nthreads", "1", "--local-directory", tmp_path]
    with (
        started(worker) as victim,
        Client(address, set_as_default=False) as observer,
    ):
        observer.wait_for_workers(1, timeout=300)
        (where,) = observer.nthreads()
        with started(worker):
            observer.wait_for_workers(2, timeout=300)
            with started(command(calm, folder, "--scheduler", address)) as client:
                wait_until(lambda: blocks_in(folder) and observer.processing()[where], client)
                victim.kill()
                assert blocks_in(folder) < len(calm.plan)
                assert client.wait(600) == 0
    assert_same(folder, calm)


def test_an_empty_cluster_is_waited_for_and_a_lost_one_is_named(
    calm, tmp_path, scheduler, monkeypatch
):
    from distributed import Client

    answers, ask = [], Client.nthreads
    monkeypatch.setattr(Client, "nthreads", lambda client: answers.append(ask(client)) or {})
    process, address = scheduler
    settings = calm.settings.model_copy(update={"scheduler": address})
    reports = run(calm.movie_path, settings, tmp_path / "run")
    next(report for report in reports if answers and report.stage.startswith("Waiting"))
    process.kill()
    with pytest.raises(SimpaError, match="was lost"):
        list(reports)
