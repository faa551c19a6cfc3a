import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
import torch

from nesydrop.errors import NesyDropError
from nesydrop.parallel import in_processes
from nesydrop.pipeline.exports import read_scores
from nesydrop.pipeline.whole_night import score_night
from nesydrop.pipeline.workspace import Workspace
from tests.pipeline.conftest import bucket, s3_endpoint, served, served_from_s3  # noqa: F401
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT, latest_exports

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def test_results_come_in_order_from_other_processes_even_after_torch_has_started_its_threads():
    with threads(2):
        matrix = torch.ones(500, 500)
        assert (matrix @ matrix).sum() == 500**3
        results = list(in_processes(lambda n: (int((matrix @ matrix)[0, 0]) * n, os.getpid()), range(5), ""))
    assert [product for product, _ in results] == [0, 500, 1000, 1500, 2000]
    assert os.getpid() not in {process for _, process in results}


def test_an_error_is_raised_and_a_killed_process_is_explained():
    with threads(2):
        with pytest.raises(ZeroDivisionError):
            list(in_processes(lambda n: 1 / n, range(3), ""))
        with pytest.raises(NesyDropError, match="Scoring stopped because a process was killed"):
            list(in_processes(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(3), "Scoring"))


def test_no_process_outlives_a_parent_that_is_killed():
    program = (
        "import os, time, torch; from nesydrop.parallel import in_processes; torch.set_num_threads(2); "
        "list(in_processes(lambda _: (os.write(1, b'.'), time.sleep(600)), range(2), ''))"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.read(2) == b".."
        children = psutil.Process(parent.pid).children()
        parent.kill()
        assert len(children) == 2
        assert parent.communicate(timeout=60)[0] == b""  # The pipe closes with the last that holds it.


def test_a_night_on_two_cores_publishes_to_s3_what_one_core_does(served_from_s3, dataset, tmp_path):  # noqa: F811
    risks = []
    for count in (1, 2):
        workspace = Workspace.open(served_from_s3.root)
        workspace.store.delete("scores")
        with threads(count):
            assert score_night(workspace, FIRST_NIGHT)["published"] == COHORTS
        assert list(latest_exports(workspace.store, tmp_path)) == COHORTS
        risks.append(read_scores(workspace.store, dataset.course(COHORTS[1]), FIRST_NIGHT).risk)
    assert risks[1].tolist() == pytest.approx(risks[0].tolist(), abs=2e-6)
