# Each target sets up what it needs in $(VENV). Python 3.11 or later is all that demo asks for.
PYTHON ?= python3
VENV ?= .venv
JOBS ?= 4
LEFT_OUT ?= browser faults own_server
ROUNDS ?= 10
DATA ?= ../shared/data
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest -ra --numprocesses $(JOBS) --dist worksteal
QUICK_TESTS := tests/stages tests/parsing tests/embedded tests/settings
FOAL_HOME ?= .cache/foal
DEMO_DB := .cache/demo.db

.PHONY: help demo quick test test-all slow lint kafka faults soak guards fuzz foal bench accuracy

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /make \1|/p' Makefile | awk -F'|' '{printf "%-12s %s\n", $$1, $$2}'

demo: $(VENV)/.runtime ## Ingest the synthetic sample and show the result
	@mkdir -p $(dir $(DEMO_DB))
	@rm -f $(DEMO_DB)*
	$(BIN)/revtide ingest sample/reviews.mbox --db $(DEMO_DB)
	@echo
	$(BIN)/revtide inbox demo-ada --db $(DEMO_DB)
	@echo
	@echo "For the dashboard: $(BIN)/revtide serve --db $(DEMO_DB)"

quick: $(VENV)/.dev ## Run the tests of the computation and the parsers, in under a minute
	$(PYTEST) -m 'not slow and not kafka' $(QUICK_TESTS) $(PYTEST_ARGS)

test: $(VENV)/.dev ## Run the tests that need no server but one Kafka broker; those on Kafka are skipped without Java
	$(PYTEST) -m 'not slow $(foreach marker,$(LEFT_OUT),and not $(marker))' $(PYTEST_ARGS)

test-all: ## Run those, the faults, and the tests that start a browser or a server of their own, as CI does
	$(MAKE) test LEFT_OUT=

slow: $(VENV)/.dev ## Run the longest tests: whole real histories, a clean install, upgrades killed at each step
	$(PYTEST) -m slow $(PYTEST_ARGS)

lint: $(VENV)/.dev ## Check style, types, import rules and schemas
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy examples/directories/revtide_directories.py
	$(BIN)/lint-imports
	$(BIN)/python -m tools.schemas --check

kafka: ## Run Apache Kafka on 127.0.0.1:9092 (needs Java 17 and Maven)
	@$(PYTHON) tools/kafka_broker.py

faults: $(VENV)/.dev ## Run the fault suite for ROUNDS seeds, from SEED on
	FAULT_ROUNDS=$(ROUNDS) FAULT_SEED=$(SEED) $(BIN)/python -m pytest -ra tests/faults $(PYTEST_ARGS)

soak: $(VENV)/.dev ## Feed real history through Kafka for 21 minutes of faults, and check the status and the rows
	$(BIN)/python -m tests.faults.soak $(SOAK_ARGS)

guards: $(VENV)/.dev ## Show that the fault suite fails without each guard
	$(BIN)/python -m tests.faults.guards $(GUARDS)

fuzz: $(VENV)/.dev ## Fuzz the readers of mail, listings, events and webhook deliveries, for a minute each
	$(INSTALL) --editable '.[fuzz]'
	$(BIN)/python -m tests.fuzz $(FUZZ_ARGS)

foal: $(VENV)/.dev $(FOAL_HOME)/.installed ## Test against the real Pony Mail Foal, a checkout of which is at FOAL
	FOAL_HOME=$(abspath $(FOAL_HOME)) $(BIN)/python -m pytest -ra tests/feeds/test_archives.py $(PYTEST_ARGS)

$(FOAL_HOME)/.installed:
	@test -d "$(FOAL)/server" || { echo 'Clone apache/incubator-ponymail-foal, then run: make foal FOAL=its/folder'; exit 1; }
	micromamba create --quiet --yes --prefix $(abspath $(FOAL_HOME))/opensearch --channel conda-forge opensearch=2.19.1 openjdk=21
	mkdir -p $(FOAL_HOME)/opensearch/libexec/opensearch/plugins
	cp -R "$(FOAL)/server" "$(FOAL)/tools" $(FOAL_HOME)
	$(PYTHON) -m venv $(FOAL_HOME)/venv
	$(FOAL_HOME)/venv/bin/pip install --quiet -r $(FOAL_HOME)/server/requirements.txt -r $(FOAL_HOME)/tools/requirements.txt
	@touch $@

bench: $(VENV)/.dev ## Measure revtide beside its peers, which it installs apart from revtide
	$(BIN)/python -m bench $(BENCH_ARGS)

accuracy: $(VENV)/.dev ## Measure the figures against the public histories in DATA
	$(BIN)/python -m tools.accuracy $(DATA)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("revtide needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/pip
	@echo 'Installing into $(VENV). The first time, this takes a minute or two.'
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	@echo 'Installing into $(VENV). The first time, this takes a minute or two.'
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.runtime
