import subprocess
import sys
from contextlib import ExitStack

import pytest

from benchmarks.station_rig import PIXEL_MM, drawn_jpeg, free_port, is_listening, wait_for
from woodlens.station import cluster


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """A scheduler and two workers, each its own process, on loopback and in another working folder."""
    port, folder = free_port(), tmp_path_factory.mktemp("dask")
    address = f"tcp://127.0.0.1:{port}"
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", str(folder)]
    with ExitStack() as stack:
        for command in (["scheduler", "--port", str(port)], worker, worker):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *command, *private], cwd=folder, stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        wait_for(lambda: is_listening(port))
        yield address


def test_a_cluster_gives_what_a_local_run_does(cli, scheduler, scans, monkeypatch):
    monkeypatch.chdir(scans.parent)
    for number in range(8):
        (scans / f"{number}.jpg").write_bytes(drawn_jpeg(300 + 50 * (number % 3))[: 9000 if number == 3 else None])
    (scans.parent / "bill.csv").write_text("part,length_mm,value,quantity\nblock,100,1,7\n")
    command = ["inspect", "scans", "--scale", PIXEL_MM, "--cut-bill", "bill.csv", "--json"]
    local, spread = cli(*command), cli(*command, "--cluster", scheduler, "--db", "history.db")
    assert (local.status, len(local.records)) == (1, 7)
    assert spread == local
    assert len(cli("history", "--db", "history.db", "--json").records) == 7


def test_a_worker_with_another_model_is_refused(cli, scheduler, scans, monkeypatch):
    (scans / "1.jpg").write_bytes(drawn_jpeg())
    monkeypatch.setattr(cluster, "_identity", lambda _: ("0", "0"))
    run = cli("inspect", scans, "--cluster", scheduler)
    assert (run.status, "another model" in run.err) == (2, True)


def test_an_absent_scheduler_gets_one_line(cli, scans, monkeypatch):
    monkeypatch.setattr(cluster, "_WAIT_S", 0.3)
    run = cli("inspect", scans, "--cluster", f"tcp://127.0.0.1:{free_port()}")
    assert (run.status, run.err.count("\n"), "no Dask scheduler" in run.err) == (2, 1, True)
