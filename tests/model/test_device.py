import subprocess
from pathlib import Path

import pytest

from nesydrop.errors import NesyDropError
from nesydrop.model.device import best_device


@pytest.mark.parametrize(("has_gpu", "automatic"), [(True, "cuda"), (False, "cpu")])
def test_the_device_that_is_asked_for_is_never_swapped(monkeypatch, has_gpu, automatic):
    monkeypatch.setattr("torch.cuda.is_available", lambda: has_gpu)
    assert (best_device().type, best_device("cpu").type) == (automatic, "cpu")
    monkeypatch.setenv("NESYDROP_DEVICE", "cuda")
    if has_gpu:
        assert best_device("cpu").type == "cuda"
    else:
        with pytest.raises(NesyDropError, match="set to cuda, but torch"):
            best_device()


def test_naming_an_index_replaces_the_torch_that_is_installed():
    def planned(*variables):
        command = ["make", "--dry-run", "--old-file", ".venv/.installed", "setup", *variables]
        return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)

    assert "--index-url cuda-index --reinstall-package torch" in planned("TORCH_INDEX=cuda-index")
    assert "torch" not in planned()
