PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

# PyPI's Linux build of torch brings 3 GB of CUDA libraries, so the CPU build is the default.
# For a GPU node: make setup TORCH_INDEX=https://pypi.org/simple (NVIDIA driver 580 or later)
TORCH := torch==2.13.0
TORCH_INDEX ?= $(if $(filter Linux,$(shell uname -s)),https://download.pytorch.org/whl/cpu,https://pypi.org/simple)

.PHONY: setup lock lint test

# An index that is named replaces the build that is installed, which later runs of `make` then keep.
setup: .venv/.installed
ifneq ($(origin TORCH_INDEX),file)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --index-url $(TORCH_INDEX) --reinstall-package torch $(TORCH)
endif

.venv/.installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/pip install --quiet --no-deps --no-index $(TORCH) 2>/dev/null \
		|| $(BIN)/pip install --quiet --index-url $(TORCH_INDEX) $(TORCH)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --no-deps -r requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation -e .
	touch $@

# torch and its CUDA libraries stay out of the lock: `setup` picks the build for the machine.
lock:
	echo $(TORCH) | $(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--constraints - --no-header --no-annotate --quiet -o requirements.lock
	sed -i.bak -E '/^(torch==|triton==|nvidia-|cuda-)/d' requirements.lock && rm requirements.lock.bak

lint: setup
	ruff check .
	ruff format --check .
	mypy
	lint-imports

test: setup
	pytest -n 2 --dist loadfile --no-loadscope-reorder

# After adding or changing a setting. It replaces params.yaml with the defaults.
.PHONY: params
params:
	text=$$($(BIN)/python -c 'from nesydrop.shipped import PARAMS, shipped_files; print(shipped_files()[PARAMS])') && printf '%s\n' "$$text" > params.yaml

.PHONY: demo test-services

demo: setup
	python scripts/demo.py $(if $(DATA),--data "$(DATA)") $(if $(AS_OF),--as-of "$(AS_OF)")

test-services: setup
	servers=$$(.ci/services) && PATH="$$servers:$$PATH" pytest -n 2 --dist loadfile -m services tests/stack tests/sources

.PHONY: axe test-wheel bench

# The accessibility checker. Without it, its tests are skipped.
axe: setup
	npm install --no-save --ignore-scripts --prefix .venv axe-core@4.14.1

test-wheel: setup
	.ci/wheel

bench: setup
	servers=$$(.ci/services) && PATH="$$servers:$$PATH" python -m benchmarks "$(or $(DATA),$(error Give the real OULAD as CSV files: make bench DATA=folder))" $(if $(ONLY),--only $(ONLY))
