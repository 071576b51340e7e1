"""`scriptsim inspect RUN METHOD`."""

from pathlib import Path
from typing import Annotated

import typer

import scriptsim
import scriptsim_lens
from scriptsim_lens.results import Result, format_of


def _figures(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or ():
        format_of(path)  # before the long job, not after
    return paths


Turn = Annotated[int | None, typer.Option(metavar="N", help="The turn's index. Default: the last with any text.")]
Token = Annotated[int | None, typer.Option(metavar="K", help="The line's token, from 0 or back from -1. Default: -1.")]
Position = Annotated[int | None, typer.Option(metavar="P", help="Any position in the reading, in place of --token.")]
View = Annotated[str | None, typer.Option(metavar="SPEAKER", help="Use the reading of this speaker's view.")]
Reader = Annotated[str | None, typer.Option(metavar="NAME", help="Use the reading by this model, or with this label.")]
Top = Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many to list.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]
Figures = Annotated[
    list[Path] | None,
    typer.Option(
        "--output", "-o", metavar="FILE", callback=_figures, help="Also draw a .png, .svg or .pdf. Repeatable."
    ),
]

app = typer.Typer(
    subcommand_metavar="METHOD [OPTIONS]", epilog="Example: scriptsim inspect last lens --turn 2 --token 0"
)


@app.callback(invoke_without_command=True)
def inspect(context: typer.Context, run: scriptsim.RunName) -> None:
    """Look inside the model, at any token of a run."""
    if context.invoked_subcommand is None:
        methods = ", ".join(context.command.list_commands(context))  # type: ignore[attr-defined]
        raise scriptsim.ScriptsimError(f"name a run and a method, as in `inspect last lens`. The methods: {methods}.")
    context.obj = run


@app.command()
def lens(
    context: typer.Context,
    turn: Turn = None,
    token: Token = None,
    position: Position = None,
    view: View = None,
    reader: Reader = None,
    top: Top = 5,
    as_json: AsJson = False,
    figures: Figures = None,
    db: scriptsim.Database = None,
) -> None:
    """The prediction after each layer."""
    sight = scriptsim_lens.at(_run(context, db), turn, token, position=position, view=view, reader=reader)
    _show(scriptsim_lens.lens(sight, top), as_json, figures)


@app.command()
def attention(
    context: typer.Context,
    turn: Turn = None,
    token: Token = None,
    position: Position = None,
    view: View = None,
    reader: Reader = None,
    heads: Annotated[
        list[str] | None, typer.Option("--head", metavar="L.H", help="Only this head. Repeatable.")
    ] = None,
    as_json: AsJson = False,
    figures: Figures = None,
    db: scriptsim.Database = None,
) -> None:
    """Where the heads look as they predict a token, by source."""
    sight = scriptsim_lens.at(_run(context, db), turn, token, position=position, view=view, reader=reader)
    _show(scriptsim_lens.attention(sight, heads or ()), as_json, figures)


@app.command()
def trigrams(
    context: typer.Context,
    turn: Turn = None,
    token: Token = None,
    position: Position = None,
    view: View = None,
    reader: Reader = None,
    top: Top = 10,
    as_json: AsJson = False,
    figures: Figures = None,
    db: scriptsim.Database = None,
) -> None:
    """The earlier tokens and heads that most raised a prediction."""
    sight = scriptsim_lens.at(_run(context, db), turn, token, position=position, view=view, reader=reader)
    _show(scriptsim_lens.trigrams(sight, top), as_json, figures)


@app.command()
def heads(
    context: typer.Context,
    view: View = None,
    reader: Reader = None,
    as_json: AsJson = False,
    figures: Figures = None,
    db: scriptsim.Database = None,
) -> None:
    """Each head's induction and previous-token score."""
    _show(scriptsim_lens.heads(scriptsim_lens.model_of(_run(context, db), view, reader)), as_json, figures)


@app.command()
def icl(
    context: typer.Context,
    early: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: a tenth of --late.")] = None,
    late: Annotated[int | None, typer.Option(min=2, metavar="N", help="Default: 500, or the end of the text.")] = None,
    width: Annotated[int, typer.Option(min=1, metavar="N", help="Average this many tokens up to each.")] = 20,
    sweep: Annotated[bool, typer.Option("--sweep", help="Average over the run's whole sweep.")] = False,
    view: View = None,
    reader: Reader = None,
    as_json: AsJson = False,
    figures: Figures = None,
    db: scriptsim.Database = None,
) -> None:
    """In-context learning: loss late in a text less loss early."""
    run = _run(context, db)
    if sweep and run.sweep is None:
        raise scriptsim.StoreError(f"run {run.id} is not part of a sweep.")
    runs = [one for one in run.store.runs(sweep=run.sweep) if one.readings] if sweep else run
    _show(scriptsim_lens.icl(runs, early=early, late=late, width=width, view=view, reader=reader), as_json, figures)


@app.command()
def trace(
    context: typer.Context,
    subject: Annotated[str, typer.Option(metavar="TEXT", help="What gets the noise: its last mention in the text.")],
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="Trace this, and not a token of the run.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="WORD", help="Default: what came, or a prompt's likeliest.")
    ] = None,
    turn: Turn = None,
    token: Token = None,
    position: Position = None,
    view: View = None,
    reader: Reader = None,
    samples: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Draws of noise.")] = 10,
    noise: Annotated[float, typer.Option(min=0, max=1000, metavar="X", help="In deviations of the embeddings.")] = 3.0,
    seed: Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="Another gives other noise.")] = 0,
    window: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="MLP or attention layers restored at once. Default: a fifth.")
    ] = None,
    as_json: AsJson = False,
    figures: Figures = None,
    db: scriptsim.Database = None,
) -> None:
    """Causal tracing: the tokens and layers where a fact lives."""
    run = _run(context, db)
    if prompt is not None and (turn, token, position) != (None, None, None):
        raise scriptsim.ScriptsimError("trace either a --prompt or a token of the run, not both.")
    where = (
        scriptsim_lens.at(run, turn, token, position=position, view=view, reader=reader)
        if prompt is None
        else scriptsim_lens.model_of(run, view, reader)
    )
    found = scriptsim_lens.trace(
        where, subject, prompt or "", target, samples=samples, noise=noise, window=window, seed=seed
    )
    _show(found, as_json, figures)


@app.command()
def truth(
    context: typer.Context,
    topic: Annotated[
        str, typer.Option(metavar="FILE", help="To train on: a CSV of statement and label, or capitals, or numbers.")
    ] = "capitals",
    second: Annotated[str, typer.Option(metavar="FILE", help="A second topic, only to test on.")] = "numbers",
    negations: Annotated[bool, typer.Option("--negations", help="Each statement is followed by its negation.")] = False,
    speaker: Annotated[
        str | None, typer.Option(metavar="NAME", help="Probe this speaker's claims, in its model.")
    ] = None,
    layer: Annotated[int | None, typer.Option(metavar="N", help="Default: two thirds of the way up.")] = None,
    reader: Reader = None,
    as_json: AsJson = False,
    figures: Figures = None,
    db: scriptsim.Database = None,
) -> None:
    """A truth probe trained without labels (CCS), and baselines."""
    run = _run(context, db)
    topics = [scriptsim_lens.Topic.named(name, negations=negations) for name in (topic, second)]
    turns = [turn for turn in run.turns if speaker and (turn.speaker or "").casefold() == speaker.casefold()]
    model = scriptsim_lens.model_of(run, speaker, reader)
    _show(scriptsim_lens.truth(model, *topics, layer=layer, turns=turns), as_json, figures)


def _run(context: typer.Context, db: Path | None) -> scriptsim.Run:
    return scriptsim.Store(db).run(context.obj)


def _show(result: Result, as_json: bool, figures: list[Path] | None) -> None:
    for path in figures or ():  # first, as a pipe that closes early ends the command
        result.save(path)
        scriptsim.tell(f"Wrote {path}.")
    if as_json:
        scriptsim.print_json(result.to_json())
    else:
        scriptsim.print_sheets(result.sheets())
