from scriptsim.cli.options import Changes, Plugins, ScenarioName


def check(scenario: ScenarioName, changes: Changes = None, plugins: Plugins = None) -> None:
    """Validate a scenario without loading a model."""
    from scriptsim.scenario.loading import load, notices, parse_assignments
    from scriptsim.scenario.sweep import Sweep
    from scriptsim.script.display import counted, printable

    assignments = parse_assignments(changes or [])
    loaded = load(scenario, set=assignments)
    sweep = Sweep(loaded)
    sizes = [
        *((len(values), key) for key, values in sweep.axes.items()),
        (len(sweep.items), "item"),
        (sweep.repeats, "repeat"),
    ]
    runs, factors = len(sweep), " × ".join(f"{size} {name}{'s' * name.isalpha()}" for size, name in sizes if size > 1)
    summary = f"{', '.join(loaded.cast)}; up to {counted(loaded.limits.turns, 'turn')}; {counted(runs, 'run')}"
    print(printable(f"{loaded.name} is valid: {summary}{factors and f' ({factors})'}."))
    for notice in notices(loaded, assignments):
        print(printable(f"note: {notice}"))
