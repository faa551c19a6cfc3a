"""The whole of params.yaml."""

from pathlib import Path

import yaml
from pydantic import ValidationError

from nesydrop.errors import NesyDropError
from nesydrop.settings.caseload import CaseloadSettings
from nesydrop.settings.cohorts import CohortSettings
from nesydrop.settings.explain import ExplainSettings
from nesydrop.settings.model import ModelSettings
from nesydrop.settings.monitor import MonitorSettings
from nesydrop.settings.operations import OperationSettings, ReproSettings
from nesydrop.settings.promotion import PromotionSettings
from nesydrop.settings.section import Section
from nesydrop.settings.tables import TableSettings


class Settings(Section):
    """Every setting of a workspace. Addresses and secrets come from the environment instead."""

    operations: OperationSettings = OperationSettings()
    tables: TableSettings = TableSettings()
    cohorts: CohortSettings = CohortSettings()
    model: ModelSettings = ModelSettings()
    promotion: PromotionSettings = PromotionSettings()
    explain: ExplainSettings = ExplainSettings()
    caseload: CaseloadSettings = CaseloadSettings()
    monitor: MonitorSettings = MonitorSettings()
    repro: ReproSettings = ReproSettings()

    @classmethod
    def read(cls, path: Path) -> "Settings":
        try:
            return cls.check(yaml.safe_load(path.read_bytes()) or {}, path)
        except yaml.YAMLError as error:
            raise NesyDropError(f"{path} is not valid YAML: {error}") from error

    @classmethod
    def check(cls, values: object, path: Path) -> "Settings":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise NesyDropError(f"{path} has settings that cannot be used. " + "; ".join(faults)) from error

    def changed(self, section: str, **values: object) -> "Settings":
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})
