PYTHON ?= python3
DATA ?= ../data
BIN := .venv/bin

.PHONY: run test lint bench

run: .venv/installed
	$(BIN)/python app.py

test: .venv/installed-dev chromium nginx
	$(BIN)/python -m pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-bench chromium
	$(BIN)/python -m benchmarks all $(DATA)

.venv/installed: requirements.txt
	$(PYTHON) -m scripts.install
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/python -m pip install -r requirements-dev.txt
	touch $@

# The peers go in without their own requirements, which would add a second, clashing OpenCV.
.venv/installed-bench: .venv/installed-dev
	$(BIN)/python -m pip install psutil matplotlib ttach pillow-heif
	$(BIN)/python -m pip install --no-deps easyfsl==1.5.0 grad-cam
	touch $@

# The browser tests use the system's Chromium or Chrome. Where there is none, Debian's is
# installed if we are root, and Playwright's own otherwise.
.PHONY: chromium
chromium: .venv/installed-dev
	@command -v chromium >/dev/null || command -v google-chrome >/dev/null \
	|| if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; \
	then apt-get update && apt-get install -y chromium; \
	else $(BIN)/playwright install chromium; fi

# One test serves the page behind nginx, and is skipped where that can't be installed.
.PHONY: nginx
nginx:
	@command -v nginx >/dev/null || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null \
	|| { apt-get update && apt-get install -y nginx-light openssl; }
