"""Test the profile on a real one-node SLURM cluster, which listens only on loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
# The executor plugin drops SLURM_CONF inside jobs, so the files use the default directory.
CONFIG_DIRECTORY = Path("/etc/slurm")
OTHER_CONFIG_DIRECTORIES = (
    Path("/etc/slurm-llnl"),
    Path("/run/slurm/conf"),
    Path("/usr/local/etc"),
)
MARKER_COMMENT = "# Written by fnngen's `make test-slurm`, which also removes it.\n"
SLURM_CONF = """\
ClusterName=fnngen
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={state}/munge.socket
SlurmUser=root
StateSaveLocation={state}
SlurmdSpoolDir={state}
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=3600
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:2
PartitionName=unused Nodes=localhost Default=YES
PartitionName=site Nodes=localhost
PartitionName=graphics Nodes=localhost
"""
GRES_CONF = (
    "Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n"  # stand-ins, which are only counted
)
SITE_PROFILE = """\
default-resources: {slurm_partition: site, slurm_extra: "'--nice=7'"}
slurm-no-account: true
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 2
seconds-between-status-checks: 1
"""
KILL_FIRST_FIT_SCRIPT = """\
import os, sys
if sys.orig_argv[-1].endswith("fit.py") and not os.path.exists("killed"):
    open("killed", "w").close()
    os.kill(os.getpid(), 9)
"""
SCENARIO_DIRECTORY = "results/simulation/coalescent/fast/scenarios"
SMALL_TABLE, LARGE_TABLE = (
    f"{SCENARIO_DIRECTORY}/{name}-sigma0.6.tsv"
    for name in ("scalar-linear-p20", "vector-polyno-p900")
)


def find_existing_configurations(config_directory=CONFIG_DIRECTORY):
    paths = [
        config_directory / "gres.conf",
        *(directory / "slurm.conf" for directory in (config_directory, *OTHER_CONFIG_DIRECTORIES)),
    ]
    existing = [
        str(path)
        for path in paths
        if path.exists() and not path.read_text().startswith(MARKER_COMMENT)
    ]
    return existing + [name for name in ("SLURM_CONF", "SLURM_CONF_SERVER") if name in os.environ]


def find_free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as first,
        socket.create_server(("127.0.0.1", 0)) as second,
    ):
        return first.getsockname()[1], second.getsockname()[1]


def get_command_output(*command):
    return subprocess.run(command, text=True, capture_output=True, timeout=60).stdout


def wait_until(condition, state_directory):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, (state_directory / "daemons.log").read_text()
        time.sleep(0.2)


@pytest.fixture(scope="module")
def cluster():
    if existing := find_existing_configurations():
        pytest.fail(f"SLURM is already configured here, by {', '.join(existing)}.", pytrace=False)
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.fail("Needs root, and slurmctld, slurmd, slurm-client and munge.", pytrace=False)
    with ExitStack() as cleanup:
        state_directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        state_directory.chmod(0o755)
        log = cleanup.enter_context((state_directory / "daemons.log").open("w"))

        def start_daemon(*command):
            daemon = cleanup.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            cleanup.callback(daemon.terminate)

        slurm_conf = SLURM_CONF.format(state=state_directory, ports=find_free_ports())
        for name, text in (("slurm.conf", slurm_conf), ("gres.conf", GRES_CONF)):
            (CONFIG_DIRECTORY / name).write_text(MARKER_COMMENT + text)
            cleanup.callback((CONFIG_DIRECTORY / name).unlink)
        (state_directory / "munge.key").touch(0o600)
        (state_directory / "munge.key").write_bytes(os.urandom(128))
        file_options = (
            f"--{name}-file={state_directory}/munge.{name}" for name in ("key", "pid", "seed")
        )
        start_daemon(
            "munged", "--foreground", f"--socket={state_directory}/munge.socket", *file_options
        )
        wait_until((state_directory / "munge.socket").exists, state_directory)
        start_daemon("slurmctld", "-D")
        start_daemon("slurmd", "-D", "-N", "localhost")
        wait_until(
            lambda: "idle\n" in get_command_output("sinfo", "--noheader", "--format=%T"),
            state_directory,
        )
        cleanup.callback(
            wait_until, lambda: not get_command_output("squeue", "--noheader"), state_directory
        )
        cleanup.callback(get_command_output, "scancel", "--user=root")
        yield


def list_submitted_jobs():
    """Return the `scontrol` fields of each submitted job."""
    lines = get_command_output("scontrol", "--oneliner", "show", "jobs").splitlines()
    return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if "JobId=" in line]


def test_existing_configuration_is_detected(tmp_path):
    (config_path := tmp_path / "slurm.conf").write_text("ClusterName=theirs\n")
    assert str(config_path) in find_existing_configurations(tmp_path)
    config_path.write_text(MARKER_COMMENT)
    assert str(config_path) not in find_existing_configurations(tmp_path)


@pytest.mark.slurm
def test_slurm_profile_matches_local_run(cluster, run_snakemake, tmp_path, monkeypatch):
    (tmp_path / "site.yaml").write_text(SITE_PROFILE)
    profiles = ("--profile", ROOT / "profiles/slurm", "--profile", tmp_path / "site.yaml")
    local = tmp_path / "local"
    remote = tmp_path / "remote"
    run_snakemake(local, SMALL_TABLE, LARGE_TABLE, cores=2, replicates=2)
    (tmp_path / "sitecustomize.py").write_text(KILL_FIRST_FIT_SCRIPT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    run_snakemake(remote, SMALL_TABLE, *profiles, replicates=2)
    (tmp_path / "site.yaml").write_text(SITE_PROFILE.replace("{", "{mem_mb_per_cpu: 100, "))
    run_snakemake(
        remote, LARGE_TABLE, *profiles, replicates=2, device="auto", gpu_partition="graphics"
    )
    for table in (SMALL_TABLE, LARGE_TABLE):
        assert (remote / table).read_bytes() == (local / table).read_bytes()

    small, retry, large = list_submitted_jobs()  # only fits are submitted
    assert (small["Partition"], large["Partition"]) == ("site", "graphics")
    assert small["Nice"] == large["Nice"] == "7"
    assert "TresPerJob" not in small
    assert "gpu" in large["TresPerJob"]
    memory_requests = small["MinMemoryNode"], retry["MinMemoryNode"], large["MinMemoryCPU"]
    memory = [int(amount.rstrip("M")) for amount in memory_requests]
    assert memory[0] < memory[2] < memory[1] == 2 * memory[0]
    assert (small["TimeLimit"], retry["TimeLimit"]) == ("00:06:00", "00:12:00")


@pytest.mark.slurm
def test_experiment_matches_local_run(cluster, run_snakemake, tmp_path):
    (tmp_path / "site.yaml").write_text(SITE_PROFILE)
    profiles = ("--profile", ROOT / "profiles/slurm", "--profile", tmp_path / "site.yaml")
    config = yaml.safe_load((ROOT / ".test/config/config.yaml").read_text())
    design = config["experiments"]["smoke"]
    design |= {"train": 40, "models": {"scaled": design["models"]["scaled"]}}
    earlier_ids = {job["JobId"] for job in list_submitted_jobs()}
    table = "results/experiments/smoke/metrics.tsv"
    for name, arguments in (("local", ()), ("remote", profiles)):
        shutil.copytree(ROOT / ".test/methods", tmp_path / name / "methods")
        run_snakemake(tmp_path / name, table, *arguments, **config)
    assert (tmp_path / "remote" / table).read_bytes() == (tmp_path / "local" / table).read_bytes()
    assert (
        len({job["JobId"] for job in list_submitted_jobs()} - earlier_ids) == 2
    )  # the panel and the fit
