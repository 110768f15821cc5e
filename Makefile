PYTHON ?= python3
# The demo needs the package alone; the tests need the tools too.
DEMO := .venv-demo
DEV := .venv
PIP = -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint reference
-include $(wildcard make/*.mk)
.DEFAULT_GOAL := demo

demo: $(DEMO)/installed
	$(DEMO)/bin/swapgate demo
	@echo "To get the swapgate command in this shell, run: . $(DEMO)/bin/activate"

test: $(DEV)/installed
	$(DEV)/bin/pytest --quiet --numprocesses auto

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

$(DEMO)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/python $(PIP) --editable .
	touch $@

$(DEV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/python $(PIP) --editable '.[dev]'
	touch $@

reference: $(DEV)/installed
	$(DEV)/bin/python docs/write_reference.py
