"""The device that a model runs on."""

import os

import torch

from nesydrop.errors import NesyDropError


def best_device(wanted: str = "auto") -> torch.device:
    """`auto` takes a GPU where torch can use one. NESYDROP_DEVICE overrides `wanted` on one machine."""
    wanted = os.environ.get("NESYDROP_DEVICE") or wanted
    if wanted not in ("auto", "cpu", "cuda"):
        raise NesyDropError(f"Expected NESYDROP_DEVICE to be auto, cpu or cuda, got {wanted!r}.")
    if wanted == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if wanted == "cuda":
        raise NesyDropError(f"The device is set to cuda, but {_why_no_gpu()}.")
    return torch.device("cpu")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "the CPU" if torch.cuda.is_available() else f"the CPU: {_why_no_gpu()}"


def _why_no_gpu() -> str:
    if not torch.version.cuda:
        return f"torch {torch.__version__} is built without CUDA"
    return f"torch finds no GPU with a driver for CUDA {torch.version.cuda}"
