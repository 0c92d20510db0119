PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The cluster tests mostly wait, so they gain from more workers than cores. Each worker has its own control plane.
WORKERS ?= 4

# Dependencies are installed uncompiled, which is quicker, so each module must be cached at its first import.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help demo sandbox test test-unit test-node test-kind test-gitops lint format generate verify lock soak hunt mutate
.PHONY: bench bench-replay bench-failover bench-gates bench-run bench-proof bench-objects bench-notify bench-stability bench-fleet compare clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-15s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

$(VENV)/.sandbox: requirements/sandbox.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	@echo "Installing release-observer and its locked dependencies into $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet --no-compile --require-hashes -r requirements/sandbox.txt
	@$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.kind: $(VENV)/.%: requirements/%.txt $(VENV)/.sandbox
	@echo "Installing the $* tools into $(VENV)"
	@$(BIN)/pip install --quiet --no-compile --require-hashes -r $<
	@touch $@

demo: $(VENV)/.sandbox ## Play a release story on a local control plane
	@$(BIN)/relobs demo

sandbox: $(VENV)/.sandbox ## Keep a local control plane and the operator running
	@$(BIN)/relobs sandbox $(ARGS)

test: $(VENV)/.dev ## Run the unit and cluster tests
	$(BIN)/pytest -n $(WORKERS) --dist worksteal $(ARGS)

test-unit: $(VENV)/.dev ## Run only the tests that need no cluster
	$(BIN)/pytest tests/unit $(ARGS)

test-node: $(VENV)/.dev ## Run the end-to-end tests on a real, confined kubelet (Linux, root)
	$(BIN)/python -m tests.harness.confine $(BIN)/pytest tests/e2e $(ARGS)

test-kind: $(VENV)/.dev $(VENV)/.kind ## Run the same end-to-end tests on kind (Docker)
	$(BIN)/pytest tests/e2e --node=kind $(ARGS)

test-gitops: $(VENV)/.dev ## Run the live tests with Argo CD, Flux, Argo Rollouts and Flagger (Linux, root, CRDS=folder)
	GITOPS_CRDS=$(CRDS) $(BIN)/python -m tests.harness.confine $(BIN)/pytest tests/gitops $(ARGS)

lint: $(VENV)/.dev ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

generate: $(VENV)/.dev ## Write the CRD, deploy/ and the other generated files
	$(BIN)/python -m tools.generate

verify: $(VENV)/.dev ## Fail if a generated file is out of date
	$(BIN)/python -m tools.generate --check

soak: $(VENV)/.dev ## Hunt for wrong verdicts under faults on a real control plane
	$(BIN)/python -m benchmarks.soak $(ARGS)

hunt: $(VENV)/.dev ## Run 2,000 of the property test's stories for each kind
	$(BIN)/python -m tests.harness.chaos.hunt $(ARGS)

mutate: $(VENV)/.dev ## Check that the tests fail when a rule is disabled
	$(BIN)/python -m tools.mutate $(ARGS)

bench: $(VENV)/.dev ## Measure speed and size
	$(BIN)/python -m benchmarks.bench $(ARGS)

bench-replay: $(VENV)/.dev ## Measure start-up and memory with replayed fleets
	$(BIN)/python -m benchmarks.bench.replay $(ARGS)

bench-failover bench-gates bench-run bench-proof bench-objects bench-notify bench-stability bench-fleet: bench-%: $(VENV)/.dev
	$(BIN)/python -m benchmarks.$* $(ARGS)

bench-failover: ## Measure how soon a standby takes over
bench-run: ## Measure what relobs run costs
bench-proof: ## Measure how often the proof errs, and how long it takes
bench-objects: ## Measure how soon a release of many objects gets its verdict
bench-notify: ## Check that relobs notify loses and repeats nothing, and how soon it sends
bench-stability: ## Measure how often Stable blames falsely, and how soon it catches a bad release
bench-fleet: ## Measure status, report and the board on a large fleet
bench-gates: ## Measure how soon a gate is named

compare: $(VENV)/.dev ## Run the same rollouts past kubectl, Helm and relobs
	$(BIN)/python -m benchmarks.compare $(ARGS)

COMPILE := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate

lock: ## Lock the dependencies again (needs uv; ARGS=--upgrade takes newer versions)
	$(COMPILE) $(ARGS) pyproject.toml --extra sandbox --group build --group dev -o requirements/dev.txt
	$(COMPILE) -c requirements/dev.txt pyproject.toml --extra sandbox --group build -o requirements/sandbox.txt
	$(COMPILE) -c requirements/dev.txt pyproject.toml -o requirements/operator.txt
	$(COMPILE) -c requirements/dev.txt --group build -o requirements/build.txt
	$(COMPILE) -c requirements/dev.txt --group kind -o requirements/kind.txt

clean: ## Remove the virtual environment and build output
	rm -rf $(VENV) build dist
