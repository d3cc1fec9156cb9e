import socket
import subprocess
import sys
import threading

import pytest
from distributed import Client, LocalCluster

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.sweeps import runners, tables
from meshwright.samples import copy_sample
from support.sweeps import sweep_of

LOOPBACK = "127.0.0.1"


@pytest.fixture
def cluster(tmp_path):
    """A client of a scheduler, and the two workers' processes by name. Nothing restarts a worker."""
    with LocalCluster(n_workers=0, host=LOOPBACK, dashboard_address=f"{LOOPBACK}:0") as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--no-nanny"]
        command += ["--nthreads=1", f"--host={LOOPBACK}", "--no-dashboard", f"--dashboard-address={LOOPBACK}:0"]
        command += [f"--local-directory={tmp_path / 'dask'}"]
        workers = {name: subprocess.Popen([*command, f"--name={name}"], cwd=tmp_path) for name in "ab"}
        try:
            with Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
                yield client, workers
        finally:
            for process in workers.values():
                process.kill()
                process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_table(tmp_path, cluster):
    client, workers = cluster
    path = copy_sample("deadlock", tmp_path / "design")
    local, remote = (sweep_of(path, ["wse2"], count="2,64,3", rerun=True) for _ in range(2))
    for file in path.parent.iterdir():  # the workers can only have what is sent along
        file.unlink()
    local.run(runners.LocalRunner(1))

    killed, over = [], threading.Event()

    def kill_a_busy_worker():
        while not killed and not over.wait(0.02):
            busy = [address for address, keys in client.processing().items() if any("measure" in k for k in keys)]
            if busy and all(client.has_what().values()):  # else the other asks the dead one for the files, for 30 s
                killed.append(client.scheduler_info()["workers"][busy[0]]["name"])
                workers[killed[0]].kill()

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    try:
        remote.run(runners.DaskRunner(client.scheduler.address))
    finally:
        over.set()
        killer.join()
    assert workers[killed[0]].wait() == -9
    assert len(client.nthreads()) == 1
    assert [outcome.result for _, outcome in remote.rows] == ["ok", "failed", "ok"]
    assert remote.rows == local.rows
    assert tables.as_text(["count"], remote.rows) == tables.as_text(["count"], local.rows)


@pytest.mark.parametrize("address", ["tcp://{}:{}", "tls://{}:{}", "{}:x{}"])
def test_no_scheduler_there(tmp_path, monkeypatch, address):
    monkeypatch.setattr(runners, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        runner = runners.DaskRunner(address.format(*closed.getsockname()))
        with pytest.raises(DiagnosticError, match="cannot reach a Dask scheduler"):
            sweep_of(copy_sample("hello", tmp_path)).run(runner)


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(DiagnosticError, match=r"meshwright\[dask\]"):
        sweep_of(copy_sample("hello", tmp_path)).run(runners.DaskRunner("unused"))
