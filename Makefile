PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint

demo: $(READY)
	$(BIN)/detect examples/essay.txt
	$(BIN)/detect --ensemble agentx examples/essay.txt

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Refits everything in plugins/calibrations from the public corpora in FIT.
FIT ?= ../shared/data/fit
DTYPE ?= int8
CALIBRATE = $(BIN)/textjury calibrate $(FIT)/*.jsonl -e $(@F) -o plugins/calibrations/$(@F).json
STATISTICS := binoculars fast-detectgpt telescope irm likelihood rank log-rank entropy lrr
# The corpora's names for one genre.
GENRES ?= essay,student_essay creative,story,writing yelp,amazon_review,restaurant_review,blog \
	finance,medicine,open_qa,reddit_eli5,wiki_csai
LEARNERS := jury zero-shot fast
REWRITERS := cma-zsd $(addprefix cma-zsd-,one-of-three unanimous revise-correct \
	revise-reconstruct correct-reconstruct revise correct reconstruct)

.PHONY: calibrations
calibrations: $(addprefix calibration/,$(LEARNERS) $(STATISTICS) $(REWRITERS)) passages/jury

$(LEARNERS:%=calibration/%): $(READY)
	$(CALIBRATE) --dtype $(DTYPE) --learn --leave-out domain $(GENRES:%=--alike %)

# The half of the texts that gave no weights.
passages/jury: calibration/jury
	$(CALIBRATE) --dtype $(DTYPE) --share 0.5 --passages

$(STATISTICS:%=calibration/%): $(READY)
	$(CALIBRATE) --dtype $(DTYPE) --share 0.5

$(REWRITERS:%=calibration/%): $(READY)
	$(CALIBRATE) --dtype bfloat16 --sample 24 --max-words 50 --no-openings
