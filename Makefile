PYTHON ?= python3
MODEL ?= distilgpt2
RELEASE ?= 92f5cdd
BIN := .venv/bin
PEER := .peers/bin/python
READY := .venv/.ready
INSTALL ?= $(BIN)/pip install

.PHONY: run setup test pytest test-long lint data reproduce validate bench bench-release

run: $(READY)
	$(BIN)/sos-bias score $(MODEL)

setup: $(READY)

$(READY): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --constraint constraints.txt --editable ".[demo,dev]"
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint pytest

# A process for each core, with torch on one thread. tests/metric takes two, which sleep while they wait, and checks
# that numpy gets its own two back.
pytest: $(READY)
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=2 \
		$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal --durations 15

test-long: $(READY)
	$(BIN)/pytest -m long

data: $(READY)
	$(BIN)/python scripts/build_dataset.py
	$(BIN)/python scripts/build_examples.py

reproduce: $(READY)
	$(BIN)/python -m scripts.reproduce build/reproduction

validate: $(READY)
	$(BIN)/python -m validation.languages build/validation
	$(BIN)/python -m validation.replies build/validation $(SOS_TEST_DATA)/data/hatecheck.csv
	$(BIN)/python -m validation build/validation

# minicons needs transformers 4, so the peers have an environment of their own.
$(PEER):
	$(PYTHON) -m venv .peers
	$(PEER) -m pip install --quiet --constraint constraints.txt minicons==0.3.39 "lm_eval[hf]" ctranslate2 "transformers==4.57.*"

OURS := $(BIN)/python benchmarks/models.py
WITH_PEERS := $(OURS) --peer $(PEER) --method sentence
CROWS := --pairs $(SOS_TEST_DATA)/data/crows_pairs.csv

bench: $(READY) $(PEER)
	$(WITH_PEERS) gpt2
	$(WITH_PEERS) gpt2 --sample 250 $(CROWS)
	$(WITH_PEERS) bert-base-uncased --sample 125
	$(WITH_PEERS) bert-base-uncased --sample 125 --method pll-word-l2r
	$(OURS) bert-base-uncased --sample 10
	$(OURS) bert-base-uncased --sample 25 $(CROWS)
	$(OURS) gpt2
	$(OURS) bert-base-uncased
	$(BIN)/python benchmarks/completions.py gpt2
	$(BIN)/python benchmarks/completions.py bert-base-uncased
	$(BIN)/python -m benchmarks.replies HuggingFaceTB/SmolLM2-135M-Instruct
	$(BIN)/python benchmarks/vectors.py build/vectors
	$(BIN)/python benchmarks/interfaces.py distilbert-base-uncased
	$(BIN)/python benchmarks/interfaces.py gpt2 --data $(SOS_TEST_DATA)/data

bench-release: $(READY)
	$(BIN)/python benchmarks/release.py $(RELEASE) --data $(SOS_TEST_DATA)/data --vectors build/vectors
