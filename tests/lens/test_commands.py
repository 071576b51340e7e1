"""`inspect`, and the hook that adds it."""

import subprocess
import sys

import pytest

import scriptsim
from scriptsim.plugin import progress
from scriptsim.plugin.registry import registry

OPENING = [{"Ann": "The old ship is [b]$x^$ \x1b[31m"}, {"Bob": "The old ship is in the sea"}]
METHODS = {"trace": ["--subject", "old ship"], "truth": ["--speaker", "bob", "--negations"]}


@pytest.fixture
def run(play):
    return play(opening=OPENING, limits={"turns": 0})


@pytest.mark.parametrize("method", ["lens", "attention", "trigrams", "heads", "icl", "trace", "truth"])
def test_each_method_gives_a_table_json_and_a_figure(run, command, tmp_path, method, monkeypatch):
    monkeypatch.setattr("scriptsim_lens.probes.EPOCHS", 10)
    arguments = ("inspect", "last", method, *METHODS.get(method, ()))
    table = command(*arguments, "-o", tmp_path / "figure.svg")
    assert "\x1b" not in table
    assert table.splitlines()[0] in (figure := (tmp_path / "figure.svg").read_text())
    assert "mathdefault" not in figure
    assert command(*arguments, "--json", "--db", run.store.path)


def test_heads_json_has_every_head(run, command):
    rows = command("inspect", run.id, "heads", "--json")
    assert [(row.pop("layer"), row.pop("head"), *row) for row in rows] == [
        (layer, head, "induction", "previous_token") for layer in (0, 1) for head in (0, 1)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("9 lens", "no run"),
        ("last lens --turn 5", "has 2 turns"),
        ("last lens --token 99", "no token 99"),
        ("last lens --position 0", "nothing is predicted"),
        ("last lens --view Bobb", "Did you mean 'Bob'"),
        ("last lens --reader gpt", "no reader 'gpt'"),
        ("last lens -o figure.bmp", ".png, .svg or .pdf"),
        ("last attention --head 2.0", "has no head 2.0"),
        ("last trace --subject whale", "'whale' is not in the text"),
        ("last trace --subject a --prompt a --turn 1", "not both"),
        ("last truth --topic absent.csv", "cannot read it"),
        ("last icl --sweep", "not part of a sweep"),
        ("lens", "The methods: lens, attention"),
        ("last lense", "lense"),
        ("last lens --top 0", "--top"),
    ],
)
def test_bad_input_is_explained(run, command, arguments, message):
    error = command("inspect", *arguments.split(), status=2)
    assert message in error
    assert "failed" not in error


def test_another_family_is_refused_by_name(play, tiny, command):
    play(model=tiny("gpt_neox"), limits={"turns": 1})
    assert "it is a gpt_neox model" in command("inspect", "last", "heads", status=2)


def test_any_plugin_can_add_a_command_and_is_named_if_it_fails(tmp_path, command):
    (tmp_path / "halve.py").write_text(
        "import scriptsim, typer\n"
        "class Share(scriptsim.Command):\n"
        "    def app(self):\n"
        "        app = typer.Typer()\n"
        "        @app.command()\n"
        "        def share(among: int):\n"
        "            print(12 // among)\n"
        "        return app\n"
        "@scriptsim.hookimpl\n"
        "def register_commands(register):\n"
        "    register('share', Share)\n"
    )
    try:
        assert command("--plugin", tmp_path / "halve.py", "share", 4) == "3\n"
        assert "the command 'share' (from halve.py) failed at halve.py:7" in command("share", 0, status=2)
        assert "Did you mean 'inspect'" in command("inspekt", status=2)
    finally:
        registry.cache_clear()


def test_help_mentions_inspect_without_loading_plugins():
    code = "import sys, scriptsim.cli; scriptsim.cli.app(['--help'], standalone_mode=False); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "Look inside the model" in out
    assert not {"torch", "numpy", "pandas", "pydantic", "scriptsim.plugin.registry"} & set(out.split())


def test_long_jobs_tell_how_far_they_have_got(run, monkeypatch, capfd):
    import scriptsim_lens
    from scriptsim.cli.progress import Bar

    monkeypatch.setattr(progress, "_displays", [Bar])
    monkeypatch.setattr("scriptsim.cli.progress.LOG_SECONDS", 0)
    scriptsim_lens.trace(scriptsim.open_model(run.readings[0]), "ship", "The ship is")
    assert "Tracing: 5 of 6 steps" in capfd.readouterr().err
