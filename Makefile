PYTHON ?= python3
BIN := .venv/bin
STUBS ?= proto

.PHONY: run test lint stubs bench chaos vendor

run: .venv/.installed
	@$(BIN)/farhand $(ARGS)

test: .venv/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 5 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv/.installed-dev
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iproto \
		--python_out=$(STUBS) --mypy_out=quiet:$(STUBS) proto/farhand_proto/*.proto
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iproto \
		--grpc_python_out=$(STUBS) --mypy_grpc_out=quiet:$(STUBS) \
		$$(grep -l '^service ' proto/farhand_proto/*.proto)

bench: .venv/.installed-dev
	@PYTHONPATH=tests $(BIN)/python -m bench $(ARGS)

chaos: .venv/.installed-dev
	@PYTHONPATH=tests $(BIN)/python -m chaos $(ARGS)

vendor:
	.ci/vendor client/farhand_client/web/page/vendor

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Farhand needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.installed
