"""Nightly early warning for students at risk, with exact reasons and a next step."""

import os

# Student data stays home. These are read as the libraries load, so they are set before any module runs.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", GX_ANALYTICS_ENABLED="false", DVC_NO_ANALYTICS="1")
# On a GPU, torch would compile some products with Triton, which needs a C compiler.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
