"""Installed packages: their faults are reported by name, and stop only what depends on them."""

import importlib
from pathlib import Path

import pytest
from support.commands import run
from support.packages import on_path, write_metadata
from support.samples import ESSAY

import textjury
from textjury import SetupError

SOURCE = """
from pathlib import Path
import textjury

class Mine(textjury.Scorer):
    "Says 7."
    use = {use!r}
    async def examine(self, text, context):
        return textjury.Finding(score=7)

@textjury.hookimpl
def textjury_scorers():
    {scorers}

@textjury.hookimpl
def textjury_ensembles():
    return [Path(__file__).with_suffix(".toml")]

@textjury.hookimpl
def textjury_calibrations():
    return Path(__file__).parent.glob(__name__ + ".json")

{extra}
"""
SHIPPED = Path(textjury.__file__).parent / "plugins" / "calibrations" / "rank.json"


@pytest.fixture
def install(tmp_path):
    site = tmp_path / "site"
    site.mkdir()

    def install(name, use=None, scorers="return [Mine]", extra="", toml=None, calibration=None):
        use, module = use or name, site / f"tj_{name}.py"
        # Every package gives its entry point the same name, as copies of one template would.
        write_metadata(site, f"tj-{name}", {"plugin": module.stem})
        module.write_text(SOURCE.format(use=use, scorers=scorers, extra=extra))
        module.with_suffix(".toml").write_text(toml or f'ensembles.{name}.members.m.use = "{use}"')
        if calibration:
            module.with_suffix(".json").write_text(calibration)
        importlib.invalidate_caches()

    with on_path(site):
        install("good")
        yield install


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"extra": "import absent_library"}, "No module named 'absent_library'"),
        ({"extra": "def broken("}, "SyntaxError"),
        ({"extra": "raise SystemExit('needs a GPU')"}, "needs a GPU"),
        ({"extra": "@textjury.hookimpl\ndef textjury_scorer(): ..."}, "unknown hook"),
        ({"extra": "del textjury_scorers, textjury_ensembles, textjury_calibrations"}, "hookimpl"),
        ({"scorers": "raise KeyError('oops')"}, "textjury_scorers failed: KeyError"),
        ({"scorers": "return Mine"}, "must return a list"),
        ({"scorers": "return [Mine()]"}, "not a Scorer class"),
        ({"scorers": "return [type('Half', (textjury.Scorer,), {'use': 'bad'})]"}, "examine"),
        ({"use": "binoculars"}, "'binoculars' is also a built-in's"),
        ({"toml": "[ensembles.bad"}, "not valid TOML"),
        ({"toml": "version = 2"}, "reads version 1"),
        ({"toml": "ensembles.jury.aggregator.use = 'x'\nensembles.bad = 1"}, "must be a table"),
        ({"toml": "models.scoring = 1"}, "must be a table"),
        ({"toml": "ensembles.bad.members.m = { use = 'bad', k = 1 }"}, "unknown key 'k'"),
        ({"calibration": "{"}, "not a calibration"),
        ({"calibration": SHIPPED.read_text()}, "calibrates the same members"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_names_its_package_and_spares_the_rest(install, capsys, fault, message):
    install("bad", **fault)
    listed = run(capsys, "textjury", "list")
    assert listed.code == 0
    assert "tj-bad" in listed.err and message in listed.err and "tj-good" not in listed.err
    asked = run(capsys, "detect", "-e", "bad", stdin=ESSAY.encode())
    assert asked.code == 2
    assert "tj-bad" in asked.err and message in asked.err and asked.err.count("\n") == 1
    assert textjury.load("good").detect(ESSAY).score == 7
    assert textjury.load("jury").calibration


def test_the_list_credits_a_sound_package_and_warns_of_nothing(install, capsys):
    listed = run(capsys, "textjury", "list")
    assert "Says 7. [tj-good]" in listed.out
    assert not listed.err


def test_the_list_reports_a_broken_model_that_no_ensemble_uses(install, capsys):
    install("bad", toml='models.spare.use = "nothing"')
    assert "'spare' of tj-bad" in run(capsys, "textjury", "list").err


def test_a_built_in_keeps_its_name_and_the_user_is_told(install, caplog):
    install("bad", use="rank")
    textjury.load("lrr")
    assert not caplog.text
    assert type(textjury.load("rank").ensemble.members["rank"]).__name__ == "Rank"
    assert "package tj-bad" in caplog.text


def test_a_name_that_packages_share_goes_to_none_of_them(install):
    for name in ("one", "three", "two"):
        install(name, use="shared")
    with pytest.raises(SetupError, match=r"tj-one.*tj-three.*tj-two"):
        textjury.build(use="shared")


def test_two_packages_ensembles_of_one_name_are_not_merged(install, capsys):
    install("bad", toml='ensembles.good.members.m.use = "bad"')
    with pytest.raises(SetupError, match="tj-bad and tj-good both declare the ensemble 'good'"):
        textjury.load("good")
    assert "both declare" in run(capsys, "textjury", "list").err


@pytest.mark.parametrize(
    "toml", ["ensembles.zero-shot.members.irm.centred = false", "models.scoring.window = 256"]
)
def test_a_change_to_what_is_shipped_is_never_silent(install, caplog, toml):
    install("bold", toml=toml)
    textjury.load("jury")
    assert "package tj-bold: it changes" in caplog.text


@pytest.mark.filterwarnings("ignore:a false-positive rate")
def test_a_package_ships_its_calibration(install):
    fitted = textjury.calibrate(textjury.load("good", fpr=0.5), [ESSAY] * 2)
    install("fitted", calibration=fitted.model_dump_json())
    assert textjury.load("good").detect(ESSAY).label == "human"


def test_an_installed_module_may_also_be_passed_in(install):
    module = importlib.import_module("tj_good")
    assert textjury.load("good", plugins=[module]).detect(ESSAY).score == 7
