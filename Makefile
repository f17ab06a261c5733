VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: test lint demo demo-migrate bench docs releases

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	$(BIN)/python -m examples.demo

demo-migrate: $(READY)
	$(BIN)/python -m examples.last_threads

bench: $(READY)
	$(BIN)/python -m compileall -q bot rules
	$(BIN)/python -m benchmarks

docs: $(READY)
	$(BIN)/python -m tests.support.rules_page
	$(BIN)/python -m tests.releases.page
	$(BIN)/python -m lgcompat.policy.schema > docs/policy.schema.json

releases: $(READY)
	$(BIN)/python -m tests.releases.update
	$(BIN)/python -m tests.releases.page

$(READY): pyproject.toml requirements-dev.txt
	test -x $(BIN)/python || python3 -m venv $(VENV)
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements-dev.txt -e .
	touch $@
