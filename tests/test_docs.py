"""The manual's examples work. None that names a provider or an address is run."""

import copy
import gc
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support import manual
from support.commands import run
from support.manual import PAGES, ROOT
from support.packages import on_path, write_metadata
from support.samples import ESSAY, STORY

import textjury
from textjury import api
from textjury.cli import main, options
from textjury.plugins.backends.remote.providers import REMOTE

TUTORIAL = ROOT / "docs" / "plugins.md"
FILES = [block for block in manual.blocks(TUTORIAL, "python", "toml") if block.file]
PROVIDER = re.compile(rf"https?://|\b(?:{'|'.join(kind.use for kind in REMOTE)})[:\"']")
CHEAP = {
    "inputs", "ensemble", "fpr", "as_json", "output", "html", "text_column", "id_column",
    "no_cache", "raw", "overwrite",
}  # fmt: skip
"""The options of `detect` that bring in no other model, process or machine."""

# Machine-written stand-ins for whatever texts and labels an example supposes its reader to have.
TEXTS = [f"{STORY} It was day {n}{', again' * (n % 4)}." for n in range(20)]
SUPPOSED = {"texts": TEXTS[:10], "labels": [0, 1] * 5}


def each(find):
    return pytest.mark.parametrize("page", [p for p in PAGES if any(find(p))], ids=manual.name)


@pytest.fixture
def reader(monkeypatch, real_session):
    """A reader's folder. Every session uses the models that are loaded already, and no provider."""

    def borrow(settings):
        session = copy.copy(real_session)
        session.settings = settings
        return session

    for module in (api, options):
        monkeypatch.setattr(module, "Session", borrow)
    for kind in REMOTE:
        monkeypatch.setattr(kind, "open", lambda *_: pytest.fail("an example opened a provider"))
    for folder in ("human", "essays", "submissions", "examples"):
        Path(folder).mkdir()
    for name in ("essay", "another", "essays/one", "submissions/one", "examples/essay"):
        Path(f"{name}.txt").write_text(ESSAY)
    for number, text in enumerate(TEXTS):
        Path(f"human/{number}.txt").write_text(text)
    Path("corpus.jsonl").write_text(json.dumps({"id": 1, "text": STORY}) + "\n")


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The tutorial's folder, and the one that pip installed it into."""
    folder, site = tmp_path_factory.mktemp("tutorial"), tmp_path_factory.mktemp("site")
    for block in FILES:
        (folder / block.file).parent.mkdir(exist_ok=True)
        (folder / block.file).write_text(block.source)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "-t", site, folder], check=True
    )
    return folder, site


@pytest.fixture
def installed(page, request, tmp_path):
    """The package that a page has its reader install."""
    folders = []
    if page == TUTORIAL:
        folders = [request.getfixturevalue("tutorial")[1]]
    elif page.parent.parent.name == "examples":
        module = page.parent.name.replace("-", "_")
        write_metadata(tmp_path / "site", page.parent.name, {"plugin": module})
        folders = [tmp_path / "site", page.parent / "src"]
    with on_path(*folders):
        yield


def save_tables(page):
    """The page's registry files, in order, since one may build on another."""
    for number, block in enumerate(manual.blocks(page, "toml")):
        if block not in FILES:
            path = Path(block.file or f"block-{number}.toml")
            path.write_text(block.source)
            yield path


def parse(argv):
    """The command's name and the options given, by the real parser. Nothing is run."""
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.Typer, "__call__", lambda app: seen.append(app))
        patch.setattr(sys, "argv", argv)
        getattr(main, argv[0])()
    gc.unfreeze()
    [app] = seen
    command, arguments = typer.main.get_command(app), argv[1:]
    if argv[0] == "textjury":
        command = command.commands[arguments.pop(0)]
    parsed = command.make_context(command.name, arguments).params
    return command.name, {key: value for key, value in parsed.items() if value}


def is_cheap(command, given):
    if command != "detect":
        return command in ("list", "show") and given.keys() <= {"name"}
    inputs = given.get("inputs", [])
    if not (given.keys() <= CHEAP and inputs and all(Path(name).exists() for name in inputs)):
        return False
    ensemble = textjury.load(given.get("ensemble")).ensemble
    return ensemble.aliases() <= {"scoring"} and given.get("ensemble") != "dna-gpt"


@pytest.mark.filterwarnings("ignore:a false-positive rate")
@each(lambda page: manual.blocks(page, "python"))
def test_python_examples_run(page, reader, capsys):
    names = {"__name__": "example", **SUPPOSED}
    for block in manual.blocks(page, "python"):
        code = compile(block.source, block.place, "exec")
        if block not in FILES and not PROVIDER.search(block.source):
            exec(code, names)
    assert not re.search(r"^(failed|None)\b|: None", capsys.readouterr().out, re.M)


@each(lambda page: manual.blocks(page, "toml"))
def test_toml_examples_resolve(page, installed):
    files = list(save_tables(page))
    for count in range(len(files) + 1):
        registry = api.open_registry(files[:count])
        for name in registry.descriptions():
            ensemble = registry.ensemble(name)
            assert registry.models(ensemble).keys() == ensemble.aliases()
        assert not registry.faults()


@each(manual.commands)
def test_commands_parse_and_the_cheap_ones_run(page, installed, reader, capsys):
    files = list(save_tables(page))
    for argv in manual.commands(page):
        if "--help" in argv:
            assert run(capsys, *argv).code == 0
            continue
        command, given = parse(argv)
        names = [given.get(key) or () for key in ("ensemble", "ensembles", "name")]
        names = [n for some in names for n in ([some] if isinstance(some, str) else some)]
        for name in names or [None]:
            if not (name and (name.startswith("column:") or name.isupper())):
                # Building a detector checks names and keys, and opens no model.
                textjury.load(
                    name,
                    registry=files if "registry" in given else (),
                    overrides=options.parse_assignments(given.get("assignments")),
                    llm=given.get("llm", "").replace("PROVIDER", "local") or None,
                    base_url=given.get("base_url"),
                )
        if is_cheap(command, given):
            outcome = run(capsys, *argv)
            assert outcome.code == 0, (argv, outcome.err)
            for written in filter(None, map(given.get, ("output", "html"))):
                assert Path(written).stat().st_size
                Path(written).unlink()


def test_the_tutorial_gives_a_package_that_works(tutorial, capsys):
    folder, site = tutorial
    with on_path(site):
        runpy.run_path(str(folder / "test_stock.py"))["test_it_conforms"]()
        judged = run(capsys, "detect", "-e", "stock", ROOT / "examples" / "essay.txt")
    assert "likely AI" in judged.out


@each(manual.links)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in manual.links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in manual.anchors(target)):
            broken.append(link)
    assert not broken


def test_the_python_page_lists_every_public_name():
    listed = (ROOT / "docs" / "python.md").read_text().partition("## Public names")[2]
    assert set(textjury.__all__) <= set(re.findall(r"`(\w+)`", listed))
