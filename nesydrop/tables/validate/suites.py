"""The Great Expectations suites, each run by a checkpoint on one batch of its table at a time."""

import gc
import json
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, NonNegativeInt

from nesydrop.errors import NesyDropError
from nesydrop.shipped import shipped_suites
from nesydrop.tables.schema import TABLES
from nesydrop.tables.validate.findings import Level

EXAMPLES = 5
Result = dict[str, Any]
"""An ExpectationValidationResult, as JSON."""

_ROW_COUNT = "expect_table_row_count_to_be_between"
_LEVELS = {"critical": Level.BLOCK, "warning": Level.WARN, "info": Level.NOTE}
_RESULT_FORMAT = {
    "result_format": "COMPLETE",
    "partial_unexpected_count": EXAMPLES,
    "return_unexpected_index_query": False,
}


class Meta(BaseModel):
    title: str | None = None
    remedy: str = "Correct the export, or edit this expectation in its suite."
    then: Literal["keep", "blank", "set_aside"] = "keep"
    """What happens to a row that breaks the expectation, if the drop is accepted."""
    forgiven_rows: NonNegativeInt = 0
    """This many faulty rows do not block whatever their share, which is large while a table is young."""


class Check(BaseModel):
    """One expectation of a suite."""

    type: str
    kwargs: dict[str, Any] = {}
    severity: Literal["critical", "warning", "info"] = "critical"
    meta: Meta = Meta()

    @property
    def column(self) -> str | None:
        return self.kwargs.get("column") or self.kwargs.get("column_A")

    def level(self, passed: bool, broken: int) -> Level:
        """A critical check that some rows break within its tolerance only warns."""
        is_tolerated = passed or 0 < broken <= self.meta.forgiven_rows
        return Level.WARN if is_tolerated and self.severity == "critical" else _LEVELS[self.severity]

    def merged(self, earlier: Result, later: Result) -> Result:
        """The result over two batches. Counts of rows add up, and anything else must hold in each."""
        old, new = earlier["result"], later["result"]
        if self.type == _ROW_COUNT:
            rows = old["observed_value"] + new["observed_value"]
            success = (self.kwargs.get("min_value") or 0) <= rows <= (self.kwargs.get("max_value") or rows)
            return {**later, "success": success, "result": {"observed_value": rows}}
        if "unexpected_count" not in new:
            return later if earlier["success"] else earlier
        counts = ("element_count", "missing_count", "unexpected_count")
        result = {key: old.get(key, 0) + new.get(key, 0) for key in counts}
        judged, broken = max(result["element_count"] - result["missing_count"], 1), result["unexpected_count"]
        values = old.get("partial_unexpected_list", []) + new.get("partial_unexpected_list", [])
        result |= {"unexpected_percent": 100 * broken / judged, "partial_unexpected_list": values[:EXAMPLES]}
        success = (judged - broken) / judged >= self.kwargs.get("mostly", 1)
        return {**later, "success": success, "result": result}


class Suite:
    """A table's expectations, with the validation definition and checkpoint that run them."""

    def __init__(self, path: Path, context: Any, batches: Any) -> None:
        import great_expectations as gx
        from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

        self.path, name = path, path.stem
        try:
            self.checks = tuple(map(Check.model_validate, json.loads(path.read_bytes())["expectations"]))
            # Given dictionaries, a suite only logs those that are not valid, and goes on without them.
            expectations = [
                ExpectationConfiguration(check.type, check.kwargs, meta={"number": number}).to_domain_obj()
                for number, check in enumerate(self.checks)
            ]
        except (OSError, ValueError, KeyError, TypeError, gx.exceptions.GreatExpectationsError) as error:
            raise NesyDropError(f"The suite {path} cannot be read: {error}") from error
        for check, expectation in zip(self.checks, expectations, strict=True):
            if check.meta.then != "keep" and not hasattr(expectation, "map_metric"):
                raise NesyDropError(f'In {path}, {check.type} finds no rows, so it cannot have "then".')
        self.adds_up = all(
            check.type == _ROW_COUNT
            or (hasattr(expectation, "map_metric") and "row_condition" not in check.kwargs)
            for check, expectation in zip(self.checks, expectations, strict=True)
        )
        """Whether its results are counts of rows, whichever rows are checked together."""
        suite = context.suites.add(gx.ExpectationSuite(name, expectations))
        definition = gx.ValidationDefinition(name=name, data=batches, suite=suite)
        definitions = [context.validation_definitions.add(definition)]
        self._checkpoint = context.checkpoints.add(
            gx.Checkpoint(name=name, validation_definitions=definitions, result_format=_RESULT_FORMAT)
        )
        # The context keeps the results of each run, so one identifier serves every batch.
        self._run_id = gx.RunIdentifier(name)

    @property
    def spellings(self) -> dict[str, list[str]]:
        """The known categories of each column."""
        sets = (check for check in self.checks if check.type == "expect_column_values_to_be_in_set")
        return {str(check.column): list(map(str, check.kwargs["value_set"])) for check in sets}

    def run(self, rows: pd.DataFrame) -> list[tuple[int, Result, list[int]]]:
        """Each expectation's number, its result, and the index of the rows that break it."""
        (outcome,) = self._checkpoint.run({"dataframe": rows}, run_id=self._run_id).run_results.values()
        gc.collect(1)  # The run leaves its batch in a cycle of few objects, too few to set off a collection.
        results = []
        for result in outcome.results:
            number, info = result.expectation_config.meta["number"], result.exception_info
            # Great Expectations reports its own errors as failed expectations.
            for report in [info] if "raised_exception" in info else info.values():
                if report["raised_exception"]:
                    what = f"In {self.path}, {self.checks[number].type}"
                    raise NesyDropError(f"{what} cannot be run: {report['exception_message']}")
            result.result.pop("unexpected_list", None)
            broken = result.result.pop("unexpected_index_list", [])
            results.append((number, result.to_json_dict(), broken))
        return sorted(results)


def read_suites(folder: Path) -> dict[str, Suite]:
    """An optional table that has no suite in `folder` gets the shipped one."""
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}  # type: ignore[assignment]
    asset = context.data_sources.add_pandas("drop").add_dataframe_asset("rows")
    batches = asset.add_batch_definition_whole_dataframe("batch")
    suites = {}
    for name, table in TABLES.items():
        path = folder / f"{name}.json"
        is_shipped = table.optional and not path.exists()
        suites[name] = Suite(shipped_suites() / path.name if is_shipped else path, context, batches)
    return suites
