PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: book test test-book lint setup clean

book: $(INSTALLED)
	$(BIN)/python book/build.py

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-book: $(INSTALLED)
	SHORTTEXT_BOOK=build/html OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 tests/book

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: $(INSTALLED)

clean:
	rm -rf build

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[book,test]"
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "This needs Python 3.11 or newer. Name one, as in: make book PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv
