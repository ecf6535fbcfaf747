import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.toys import Fixed, Hooks, panel

import textjury
from textjury import SetupError, hookimpl
from textjury.api import open_registry
from textjury.ensembles.tables import Table, merge

BASE = """
[ensembles.base]
members.m0 = { use = "fixed", score = 1 }
members.m1 = { use = "fixed", score = 2, label = "ai" }
aggregator = { use = "k-of-n", k = 2 }
"""
ONE, TWO = Fixed(score=1), Fixed(score=2, label="ai")


@pytest.fixture
def build(tmp_path):
    def build(name, *sources, **options):
        paths = [tmp_path / f"file{n}.toml" for n in range(len(sources))]
        for path, source in zip(paths, sources, strict=True):
            path.write_text(source, encoding="utf-8-sig", newline="\r\n")
        return textjury.load(name, registry=paths, plugins=[Hooks()], **options)

    return build


@pytest.mark.parametrize(
    ("child", "expected"),
    [
        ("", panel(2, ONE, TWO)),
        ("aggregator.k = 1", panel(1, ONE, TWO)),
        ("members.m1.score = 5", panel(2, ONE, Fixed(score=5, label="ai"))),
        ('drop = ["members.m1.label"]', panel(2, ONE, Fixed(score=2))),
        ('drop = ["members.m1"]\naggregator.k = 1', panel(1, ONE)),
        ('members.m1.extends = "base"', panel(2, ONE, panel(2, ONE, TWO))),
        ('defaults.label = "human"', panel(2, Fixed(score=1, label="human"), TWO)),
    ],
)
def test_toml_builds_what_python_does(build, child, expected):
    source = f'{BASE}[ensembles.child]\nextends = "base"\n{child}'
    assert build("child", source).ensemble == expected


def test_another_use_discards_inherited_parameters(build):
    child = '[ensembles.child]\nextends = "base"\nmembers.m1.use = "first-word"'
    assert build("child", BASE + child).ensemble.members["m1"].declaration() == {
        "use": "first-word"
    }


def test_later_files_win_and_overrides_win_over_them(build):
    later = "[ensembles.base]\naggregator.k = 1\nmembers.m0.score = 8"
    built = build("base", BASE, later, overrides={"members.m0.score": 9})
    assert built.ensemble == panel(1, Fixed(score=9), TWO)


def test_one_alias_moves_every_scorer(build):
    assert build("rank", '[models.scoring]\nmodel = "gpt2"').models["scoring"].model == "gpt2"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('extends = "bse"', r"ensembles\.x\.extends: .*nearest valid name is 'base'"),
        ('extends = "y"\n[ensembles.y]\nextends = "x"', "a cycle: x -> y -> x"),
        ('members.a.extends = "x"', "a cycle: x -> x"),
        ('extends = "base"\naggregator.kk = 1', r"x\.aggregator\.kk: unknown key.*'k'"),
        ('extends = "base"\naggregator.k = 0', r"x\.aggregator\.k: .*greater than"),
        ('extends = "base"\nagregator.k = 1', "nearest valid name is 'aggregator'"),
        ('extends = "base"\ndrop = ["members.m2"]', r"x\.drop: unknown inherited key 'm2'"),
        ('members.a.use = "binocular"', "nearest valid name is 'binoculars'"),
        ('members.a.use = "k-of-n"', r"members\.a\.use: 'k-of-n' is another kind"),
        ('members.a = "rank"', r"members\.a: must be a table"),
        ("members.a.score = 1", "needs `use`"),
        ('members.a.use = "rank"\nmembers.b.use = "lrr"', "needs an aggregator"),
        ("members = [", "not valid TOML"),
        ("[ensemble.y]", "nearest valid name is 'ensembles'"),
    ],
)
def test_a_mistake_names_its_file_key_and_remedy(build, source, message):
    with pytest.raises(SetupError, match=message) as error:
        build("x", BASE, f"[ensembles.x]\n{source}")
    assert "file1.toml" in str(error.value)


def test_a_duplicate_plugin_name_is_an_error():
    class Impostor(Fixed):
        use = "binoculars"

    class Clash:
        @hookimpl
        def textjury_scorers(self):
            return [Impostor]

    with pytest.raises(SetupError, match="both register the name 'binoculars'"):
        textjury.load(plugins=[Clash()])


def test_every_shipped_ensemble_builds():
    registry = open_registry()
    for name, description in registry.descriptions().items():
        ensemble = registry.ensemble(name)
        assert description
        assert registry.models(ensemble).keys() == ensemble.aliases()


def test_no_shipped_calibration_has_gone_stale():
    for path in open_registry().catalog.calibration_files:
        assert textjury.load(path.stem).calibration.ensemble == path.stem


keys = st.sampled_from(["a", "b", "use"])
tables = st.dictionaries(keys, st.recursive(st.integers(0, 2), lambda v: st.dictionaries(keys, v)))


@settings(derandomize=True, database=None)
@given(tables, tables)
def test_merging_is_idempotent_keeps_the_later_value_and_changes_no_input(a, b):
    base, over = Table.of(a, "a:"), Table.of(b, "b:")
    merged = merge(base, over)
    assert merge(merged, over) == merged
    assert all(merged[key] == value for key, value in b.items() if not isinstance(value, dict))
    assert (base, over) == (a, b)


def test_build_takes_the_keys_of_a_table_and_objects_for_inner_ones():
    built = textjury.build(
        members={"m0": ONE, "m1": {"use": "fixed", "score": 2, "label": "ai"}},
        aggregator=textjury.build(use="k-of-n", k=2),
        plugins=[Hooks()],
    )
    assert built == panel(2, ONE, TWO)
    assert textjury.load(textjury.build(extends="jury")).calibration


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"use": "k-of-m"}, "nearest valid name is 'k-of-n'"),
        ({"use": "k-of-n", "k": 0}, "build: k: .*greater than"),
        ({"extends": "jury", "aggregator": ONE}, "build: aggregator: .*Aggregator"),
    ],
)
def test_build_names_a_mistake(table, message):
    with pytest.raises(SetupError, match=message):
        textjury.build(**table)
