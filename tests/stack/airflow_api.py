"""Airflow as an operator's script sees it, through the REST API."""

from datetime import timedelta

import requests

from tests.stack.processes import wait_until

FINISHED = ("success", "failed")


class AirflowApi:
    def __init__(self, url, password):
        self.url = url
        credentials = {"username": "admin", "password": password}
        reply = wait_until(
            lambda: requests.post(f"{url}/auth/token", json=credentials, timeout=60), "Airflow"
        )
        self.headers = {"Authorization": f"Bearer {reply.json()['access_token']}"}

    def call(self, method, path, body=None):
        reply = requests.request(
            method, f"{self.url}/api/v2/{path}", json=body, headers=self.headers, timeout=60
        )
        reply.raise_for_status()
        return reply.json()

    def dags(self):
        return {dag["dag_id"] for dag in self.call("GET", "dags")["dags"]}

    def trigger(self, dag, **conf):
        return self.call("POST", f"dags/{dag}/dagRuns", {"logical_date": None, "conf": conf})

    def backfill(self, as_of):
        """The run that is scheduled on the day after `as_of`."""
        day = as_of + timedelta(days=1)
        period = {"from_date": f"{day}T00:00:00Z", "to_date": f"{day}T23:59:59Z"}
        self.call("POST", "backfills", {"dag_id": "ingest", "max_active_runs": 1, **period})

    def runs(self, dag):
        return self.call("GET", f"dags/{dag}/dagRuns?order_by=id")["dag_runs"]

    def finished_run(self, dag, number, seconds=600):
        """The DAG's run of that number, counted from 1, once it has ended."""

        def ended():
            return next(
                (run for run in self.runs(dag)[number - 1 : number] if run["state"] in FINISHED), None
            )

        return wait_until(ended, f"run {number} of {dag}", seconds)

    def tasks(self, run):
        """By task id, or by cohort for a mapped task."""
        tasks = self.call("GET", _tasks_of(run))["task_instances"]
        return {task["rendered_map_index"] or task["task_id"]: task for task in tasks}

    def states(self, run):
        return {name: task["state"] for name, task in self.tasks(run).items()}

    def links(self, run, task, map_index=-1):
        return self.call("GET", f"{_tasks_of(run)}/{task}/links?map_index={map_index}")["extra_links"]

    def every_link(self):
        """Each button of each task that ran, as (label, address)."""
        runs = (run for dag in self.dags() for run in self.runs(dag))
        return {
            (label, url)
            for run in runs
            for task in self.tasks(run).values()
            if task["state"] in FINISHED
            for label, url in self.links(run, task["task_id"], task["map_index"]).items()
        }

    def question(self, run, task):
        return self.call("GET", f"{_tasks_of(run)}/{task}/-1/hitlDetails")["body"]

    def result(self, run, task):
        return self.call("GET", f"{_tasks_of(run)}/{task}/xcomEntries/return_value")["value"]

    def answer(self, run, task, option):
        self.call("PATCH", f"{_tasks_of(run)}/{task}/-1/hitlDetails", {"chosen_options": [option]})


def _tasks_of(run):
    return f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances"
