"""Running the suites with Great Expectations, a batch at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nesydrop.errors import NesyDropError
from nesydrop.tables.read.values import RowBatch
from nesydrop.tables.validate.findings import FaultyRow, Finding
from nesydrop.tables.validate.ledger import EXAMPLES, Ledger
from nesydrop.tables.validate.suites import Check, Suite

_ROW_COUNT = "expect_table_row_count_to_be_between"
Result = dict[str, Any]
"""An ExpectationValidationResult, as JSON."""


class ExpectationRun:
    def __init__(self, suites: dict[str, Suite]) -> None:
        import great_expectations as gx
        from great_expectations.execution_engine import pandas_execution_engine

        # Below this size each batch is hashed twice, which takes longer than checking it, for a marker
        # that nothing here reads.
        pandas_execution_engine.HASH_THRESHOLD = 0
        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = {"globally": False}  # type: ignore[assignment]
        asset = context.data_sources.add_pandas("drop").add_dataframe_asset("rows")
        self._definition = asset.add_batch_definition_whole_dataframe("batch")
        self._suites = suites
        self._gx_suites = {table: _gx_suite(table, suite) for table, suite in suites.items()}
        self._results: dict[str, dict[int, Result]] = {}
        self._examples: dict[tuple[str, int], tuple[FaultyRow, ...]] = {}

    def inspect(self, batch: RowBatch) -> None:
        table, suite = batch.table.name, self._suites[batch.table.name]
        # Row positions are slow to gather, and the ledger has those of the simple checks.
        detail = "BASIC" if all(c.is_simple or c.type == _ROW_COUNT for c in suite.checks) else "SUMMARY"
        outcome = self._definition.get_batch({"dataframe": batch.rows}).validate(
            self._gx_suites[table],
            result_format={"result_format": detail, "partial_unexpected_count": EXAMPLES},
        )
        results = self._results.setdefault(table, {})
        for result in outcome.to_json_dict()["results"]:
            number = result["expectation_config"]["meta"]["number"]
            # Great Expectations reports its own errors as failed expectations.
            if error := _exception_message(result["exception_info"]):
                raise NesyDropError(f"In {suite.path}, {suite.checks[number].type} cannot be run: {error}")
            at = np.array(result["result"].get("partial_unexpected_index_list") or [], int)
            self._examples[table, number] = (self._examples.get((table, number), ()) + batch.examples(at))[
                :EXAMPLES
            ]
            results[number] = _merged(suite.checks[number], results.get(number), result)

    def results(self) -> dict[str, list[Result]]:
        """For each table that was read, a result for each expectation of its suite."""
        return {table: [results[n] for n in sorted(results)] for table, results in self._results.items()}

    def findings(self, ledgers: dict[str, Ledger]) -> Iterator[Finding]:
        for table, results in self._results.items():
            for number, result in sorted(results.items()):
                check, measured = self._suites[table].checks[number], result["result"]
                if check.is_simple:
                    yield from ledgers[table].findings(number, result["success"])
                elif not result["success"] or measured.get("unexpected_count"):
                    title = check.meta.title or f"it breaks {check.type}"
                    if measured.get("observed_value"):
                        title += f" (found {str(measured['observed_value'])[:200]})"
                    yield Finding(
                        check.level(result["success"], measured.get("unexpected_count", 0)),
                        title,
                        check.meta.remedy,
                        table,
                        column=check.column or check.kwargs.get("column_A"),
                        count=measured.get("unexpected_count"),
                        examples=self._examples[table, number],
                    )


def _gx_suite(table: str, suite: Suite) -> Any:
    from great_expectations import ExpectationSuite
    from great_expectations.exceptions import GreatExpectationsError
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    try:
        # Given dictionaries, a suite only logs those that are not valid, and goes on without them.
        expectations = [
            ExpectationConfiguration(check.type, check.kwargs, meta={"number": number}).to_domain_obj()
            for number, check in enumerate(suite.checks)
        ]
        return ExpectationSuite(table, expectations)
    except (GreatExpectationsError, ValueError, TypeError) as error:
        raise NesyDropError(f"The suite {suite.path} is not valid: {error}") from error


def _exception_message(info: dict[str, Any]) -> str | None:
    reports = [info] if "raised_exception" in info else info.values()
    return next((report["exception_message"] for report in reports if report["raised_exception"]), None)


def _merged(check: Check, earlier: Result | None, later: Result) -> Result:
    """Counts of rows add up over the table. Any other expectation must hold in each batch."""
    if earlier is None:
        return later
    old, new = earlier["result"], later["result"]
    if check.type == _ROW_COUNT:
        rows = old["observed_value"] + new["observed_value"]
        success = (check.kwargs.get("min_value") or 0) <= rows <= (check.kwargs.get("max_value") or rows)
        return {**later, "success": success, "result": {"observed_value": rows}}
    if "unexpected_count" not in new:
        return later if earlier["success"] else earlier
    counts = {
        key: old.get(key, 0) + new.get(key, 0)
        for key in ("element_count", "missing_count", "unexpected_count")
    }
    judged = counts["element_count"] - counts["missing_count"]
    result = {
        **counts,
        "unexpected_percent": 100 * counts["unexpected_count"] / max(judged, 1),
        "partial_unexpected_list": (old["partial_unexpected_list"] + new["partial_unexpected_list"])[
            :EXAMPLES
        ],
    }
    return {**later, "success": check.tolerates(counts["unexpected_count"], judged), "result": result}
