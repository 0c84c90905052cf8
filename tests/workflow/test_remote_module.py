"""The workflow as a module that is loaded from a loopback server, with the config of .test/."""

import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from git import Git

from fnngen.files import read_results

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
# The statements that `snakedeploy deploy-workflow` writes.
SNAKEFILE = """
configfile: "config/config.yaml"

module fnngen:
    snakefile:
        {source}
    config:
        config

use rule * from fnngen
"""
SOURCES = {
    "url": '"http://{host}/tree/workflow/Snakefile"',
    "git": 'github("lab/fnngen", path="workflow/Snakefile", tag="v1", host="{host}")',
}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Serve the workflow as plain files under tree/, and as the git repository lab/fnngen."""
    directory = tmp_path_factory.mktemp("server")
    for name in ("workflow", "config", "envs"):
        shutil.copytree(ROOT / name, directory / "tree" / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    git += ["-c", "core.hooksPath=/dev/null", "--git-dir=../lab/fnngen"]
    (directory / "lab").mkdir()
    subprocess.run([*git, "init", "--quiet", "--bare"], cwd=directory / "tree", check=True)
    for command in ("add .", "commit --quiet -m Release", "tag v1", "repack -adq"):
        arguments = [*git, "--work-tree=.", *command.split()]
        subprocess.run(arguments, cwd=directory / "tree", check=True)
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("source", SOURCES)
def test_deployed_module_runs(tmp_path, host, source):
    if source == "git" and Git().version_info < (2, 46):
        pytest.skip("Snakemake clones with GitPython, which needs the subcommands of git config")

    def run_snakemake(*arguments, check=True):
        environment = os.environ | {
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
            # Snakemake clones over HTTPS, which the server does not offer.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.http://{host}/.insteadOf",
            "GIT_CONFIG_VALUE_0": f"https://{host}/",
        }
        environment.pop("GITHUB_TOKEN", None)
        command = [sys.executable, "-m", "snakemake", "experiments", "--cores=1", *arguments]
        process = subprocess.run(
            command, cwd=project, env=environment, text=True, capture_output=True
        )
        output = process.stdout + process.stderr
        assert not (check and process.returncode), output
        return output

    outputs = shutil.ignore_patterns("results", ".snakemake")
    project = shutil.copytree(ROOT / ".test", tmp_path / "project", ignore=outputs)
    shutil.copytree(ROOT / "profiles", project / "profiles")
    (project / "workflow").mkdir()
    declaration = SOURCES[source].format(host=host)
    (project / "workflow/Snakefile").write_text(SNAKEFILE.format(source=declaration))

    run_snakemake()
    differences = read_results(project / "results/experiments/smoke/differences.tsv")
    assert differences.train.tolist() == [40, 160] and (differences.difference < 0).all()
    assert "Nothing to be done" in run_snakemake("--dry-run")
    assert "Load a clone" in run_snakemake("--software-deployment-method=conda", check=False)
