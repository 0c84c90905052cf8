import json
import os
import subprocess
import sys

import pytest

JOB_SCRIPT = """
from fnngen.jobs.preloaded import hand_over
hand_over()
import os, sys
print("torch" in sys.modules, os.path.basename(os.getcwd()), os.environ["STATEMENT"])
exec(os.environ["STATEMENT"])
"""
DRIVER_SCRIPT = """
import json, os, subprocess, sys
from fnngen.jobs.preloaded import start_fork_server
start_fork_server(job_count=10)
for threads, statement in json.loads(sys.argv[1]):
    environment = os.environ | {"OMP_NUM_THREADS": threads, "STATEMENT": statement}
    command = [sys.executable, os.path.abspath("job.py")]
    job = subprocess.run(command, cwd="inner", env=environment, capture_output=True, text=True)
    print(json.dumps([job.returncode, job.stdout.strip(), job.stderr]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux preloads")
def test_forked_job_forwards_output_and_exit_status(tmp_path):
    (tmp_path / "job.py").write_text(JOB_SCRIPT)
    (tmp_path / "inner").mkdir()
    final_statements = ["pass", "sys.exit(1)", "1 / 0", "os.kill(os.getpid(), 9)"]
    jobs = json.dumps([*(("1", statement) for statement in final_statements), ("2", "pass")])
    process = subprocess.run(
        [sys.executable, "-c", DRIVER_SCRIPT, jobs],
        cwd=tmp_path,
        env=os.environ | {"PYTHONUNBUFFERED": ""},
        capture_output=True,
        text=True,
        check=True,
    )
    exit_codes, outputs, errors = zip(*map(json.loads, process.stdout.splitlines()), strict=True)
    assert exit_codes == (0, 1, 1, 1, 0)
    assert (outputs[0], outputs[-1]) == ("True inner pass", "False inner pass")
    assert "ZeroDivisionError" in errors[2]
    assert "killed" in errors[3]
