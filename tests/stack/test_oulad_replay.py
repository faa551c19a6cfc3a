"""The real OULAD on the whole stack, as Airflow backfills. It is too slow for CI."""

import io
import logging
import os
from datetime import date

import pandas as pd
import pytest

from tests.stack.cluster import Cluster
from tests.stack.processes import wait_until

pytestmark = [
    pytest.mark.services,
    pytest.mark.skipif("NESYDROP_REPLAY" not in os.environ, reason="set NESYDROP_REPLAY=1 to replay OULAD"),
]
log = logging.getLogger(__name__)

# Each night: whether it trains, the model version that scores it, and the presentations that are running.
NIGHTS = {
    date(2014, 6, 15): (True, 1, {"2013J", "2014B"}),
    date(2014, 6, 18): (False, 1, {"2013J", "2014B"}),
    date(2014, 10, 15): (True, 2, {"2014J"}),
    date(2014, 11, 26): (False, 2, {"2014J"}),
    date(2015, 1, 15): (False, 2, {"2014J"}),
}


def test_a_first_champion_then_quiet_nights_and_a_gated_retraining_once_2014b_has_ended(oulad, tmp_path):
    with Cluster(tmp_path, {"operations": {"monitor_schedule": "0 0 29 2 *"}}) as cluster:
        cluster.start_all()
        airflow = cluster.airflow
        wait_until(lambda: airflow.runs("ingest"), "tonight's run, whose drop never comes")
        for number, (as_of, (trains, version, running)) in enumerate(NIGHTS.items(), 1):
            cluster.place_drop(oulad, as_of)
            airflow.backfill(as_of)
            runs = cluster.finished_night(number, idle_ingests=1, seconds=3600)
            night = airflow.result(runs["score"], "finish")
            promotion = airflow.states(runs["retrain"])["promote"]
            assert promotion == ("success" if trains else "skipped"), cluster.alerts()
            log.info("%s\n%s", night, airflow.result(runs["retrain"], "gate") if trains else "No training.")
            assert {cohort[-5:] for cohort in night["published"]} == running
            assert not night["held_back"]
            for cohort in night["published"]:
                folder = f"store:nesydrop/store/scores/{cohort}/{as_of}"
                scores = pd.read_csv(io.StringIO(cluster.files("cat", folder, "--include=scores.csv")))
                assert set(scores.model_version) == {version}
            if as_of == date(2014, 11, 26):
                assert night["students"] == 8877

        assert cluster.tasks_run_by("gpu-worker") == {"train"}
        assert "train" not in cluster.tasks_run_by("worker")
