# Each target does its own set-up, given Python 3.11 or later and git.
PYTHON ?= python3
ROUNDS ?= 50
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo bundle test test-hosts test-browser test-postgres test-hook-managers test-packaging test-dense lint soak fuzz bench bench-search fit-recall screenshot

demo: .venv/ready
	$(BIN)/apiary demo

bundle:
	$(PYTHON) bundle/build.py dist/apiary.mcpb

test: .venv/ready-test
	$(BIN)/python -m pytest
	$(BIN)/python -m pytest -m crowd -n 1

# Linux only. It needs npm, tmux, chromium, about 2.4 GB of disk, and the right to make a network namespace.
test-hosts: .venv/ready-browser
	tests/hosts/install
	tests/hosts/offline $(BIN)/python -m pytest -m hosts tests/hosts

# This and `screenshot` need chromium on PATH, and this needs npm.
test-browser: .venv/ready-browser
	tests/hosts/install axe
	$(BIN)/python -m pytest -m browser tests/web

# It needs PostgreSQL's initdb and pg_ctl, and starts a scratch cluster on loopback.
test-postgres: .venv/ready-test .venv/ready-postgres
	$(BIN)/python -m pytest -m postgres --rounds $(ROUNDS)

# It needs npm.
test-hook-managers: .venv/ready-hook-managers
	tests/hosts/install husky
	$(BIN)/python -m pytest -m hook_managers tests/journal

screenshot: .venv/ready-browser
	$(BIN)/python docs/images/screenshot.py

# It needs npm.
test-packaging: .venv/ready-packaging
	tests/hosts/install mcpb
	$(BIN)/python -m pytest -m packaging tests/test_packaging.py tests/test_bundle.py

# It downloads a model of 90 MB.
test-dense: .venv/ready-test .venv/ready-dense
	$(BIN)/python -m pytest -m dense -n 0 tests/knowledge/library/test_dense.py

lint: .venv/ready-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/ready-test
	$(BIN)/python -m tests.soak.soak

fuzz: .venv/ready-fuzz
	for parser in payloads patch shell config; do $(BIN)/python -m tests.fuzz.run $$parser || exit; done

# It measures the last commit, installed as a user would: with a compiler, and without one. It needs
# what test-hosts and test-postgres need, prints every figure, and fails at the end if one missed.
bench:
	for name in bench bench-no-compiler; do $(PYTHON) -m venv --clear .venv/$$name; done
	.venv/bench/bin/pip install --quiet 'apiary-hooks[postgres] @ git+file://localhost$(CURDIR)'
	CC=false .venv/bench-no-compiler/bin/pip install --quiet 'git+file://$(CURDIR)'
	tests/hosts/install claude codex opencode
	missed=0; python=.venv/bench/bin/python; \
	.venv/bench-no-compiler/bin/python benchmarks/edit_cost.py || missed=1; \
	for name in edit_cost hook_cost journal_cost many_worktrees mcp_cost idle_page server_load hub_load; do \
		$$python benchmarks/$$name.py || missed=1; \
	done; \
	for name in cost_in_claude wake_time; do \
		tests/hosts/offline $$python benchmarks/$$name.py || missed=1; \
	done; \
	$(if $(SETS),$(MAKE) bench-search || missed=1;) exit $$missed

# SETS is a folder of retrieval sets; benchmarks/retrieval.py says what it must hold.
bench-search:
	$(PYTHON) -m venv .venv/bench-search
	.venv/bench-search/bin/python -m pip install --quiet '.[dense]' apiary-memory==0.2.0
	.venv/bench-search/bin/python benchmarks/search_speed.py $(SETS)
	.venv/bench-search/bin/python benchmarks/retrieval.py $(SETS)
	.venv/bench-search/bin/python benchmarks/prompt_recall.py --model Xenova/all-MiniLM-L6-v2

fit-recall: .venv/ready-fit
	$(BIN)/python benchmarks/fit_recall.py

# Tests start Python thousands of times. An old pip's launchers and setuptools each slow that.
.venv/ready: pyproject.toml hatch_build.py $(wildcard clients/client.*)
	$(PYTHON) -m venv --upgrade-deps .venv
	$(BIN)/python -m pip uninstall --quiet --yes setuptools
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# Little of an extra is ever imported, and compiling the rest is most of pip's time.
.venv/ready-%: .venv/ready
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[$*]'
	touch $@
