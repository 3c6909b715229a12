# Each target sets up what it needs, in .tools/ and .venv/.
PYTHON ?= python3
UV := .tools/uv/bin/uv
RUN := $(UV) run --quiet --locked

.PHONY: example test lint studio check-studio picture update bench test-local-model test-dify

example: $(UV)
	$(RUN) canvasc build canvases
	$(RUN) canvasc run generated/haiku "Winter" --mock

# Hundreds of tests start canvasc, and where Python writes no bytecode each would compile it.
test: $(UV)
	$(RUN) python -m compileall -q compiler
	$(RUN) pytest -n auto --maxprocesses 4

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

# These two need Node 20.19 or later. The page is committed, so that nothing else does.
PAGE := compiler/canvasc/server/studio/page

studio: studio/node_modules/.package-lock.json
	cd studio && npx vite build

check-studio: studio/node_modules/.package-lock.json
	cd studio && npm run check && npx vite build --outDir ../.tools/page
	diff --recursive --brief .tools/page $(PAGE) || { echo "stale: run make studio"; exit 1; }

# Renews the README's picture from the committed page. It needs Chromium.
picture: $(UV)
	$(RUN) python -m benchmarks.studio_picture

studio/node_modules/.package-lock.json: studio/package-lock.json
	cd studio && npm ci

# Rewrites generated/, the goldens, the expected messages and docs/reference/diagnostics.md.
update: $(UV)
	$(RUN) canvasc build --force canvases/*.json
	$(RUN) pytest -q --update-expected -m expected

# The comparisons with peers come first.
bench: $(UV) .tools/dify/installed
	$(RUN) --group bench python benchmarks/compile_speed.py
	$(RUN) python -m benchmarks.model_calls
	$(RUN) python -m benchmarks.text_sent
	$(RUN) python -m benchmarks.start_up
	$(RUN) python -m benchmarks.dify
	$(RUN) python -m benchmarks.studio
	$(RUN) python -m benchmarks.long_chat
	$(RUN) python -m benchmarks.batch_speed
	$(RUN) --group bench python benchmarks/scheduler_speed.py --chart docs/scheduler-speed.svg
	$(RUN) python -m benchmarks.scaling
	$(RUN) python benchmarks/store_size.py
	$(RUN) python benchmarks/run_details.py
	$(RUN) python -m benchmarks.evaluation
	$(RUN) python -m benchmarks.serve
	OPENBLAS_NUM_THREADS=1 $(RUN) python benchmarks/knowledge.py
	$(RUN) python benchmarks/map_scaling.py
	$(RUN) python benchmarks/http_requests.py
	$(RUN) python -m benchmarks.production
	$(RUN) python -m benchmarks.fallbacks
	$(RUN) python -m benchmarks.files
	$(RUN) python -m benchmarks.batch_data
	$(RUN) python -m benchmarks.intervals

test-local-model: $(UV)
	$(RUN) pytest -s -m local_model

# Confirms the Dify fixtures on Dify's own engine, which needs Python 3.12 or 3.13.
DIFY_PYTHON ?= 3.12

test-dify: .tools/dify/installed
	$(RUN) pytest -m dify_engine tests/importers/dify

.tools/dify/installed: tests/importers/dify/engine-requirements.txt | $(UV)
	$(UV) venv --quiet --clear --no-project --python $(DIFY_PYTHON) .tools/dify
	$(UV) pip install --quiet --python .tools/dify --requirements $< \
		--excludes tests/importers/dify/engine-excludes.txt
	touch $@

# Debian's Python has no ensurepip unless python3-venv is installed, but may have pip.
$(UV):
	{ $(PYTHON) -m venv .tools/uv && .tools/uv/bin/pip install --quiet uv; } \
		|| $(PYTHON) -m pip install --quiet --upgrade --target .tools/uv uv
