# Each target makes the virtual environment that it needs.
PYTHON ?= python3
DEV := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-slow lint wheel-demo

demo: .venv-demo/installed
	.venv-demo/bin/pipeproof demo

test: .venv/installed
	$(DEV)/pytest --numprocesses auto --dist worksteal -m "not slow"

test-slow: .venv/installed
	$(DEV)/pytest --numprocesses auto --dist worksteal -m slow

lint: .venv/installed
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy --strict pipeproof
	$(DEV)/lint-imports

# What a user gets: the wheel alone, with no extra, away from the checkout.
wheel-demo: .venv/installed
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(DEV)/python -m build --outdir "$$scratch" . > /dev/null; \
	$(PYTHON) -m venv "$$scratch/venv"; \
	"$$scratch/venv/bin/python" $(PIP) "$$scratch"/*.whl; \
	cd "$$scratch"; venv/bin/pipeproof demo; venv/bin/pipeproof demo dropout -o dropout

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(DEV)/python $(PIP) --editable '.[dev]'
	touch $@

.venv-demo/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python $(PIP) --editable .
	touch $@

# A judge of the catalog's exports. It has an environment of its own, so that its pins never move ours.
.venv-datacontract/installed:
	$(PYTHON) -m venv .venv-datacontract
	.venv-datacontract/bin/python -m pip install --quiet --disable-pip-version-check datacontract-cli==1.2.8
	touch $@
