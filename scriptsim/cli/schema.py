from scriptsim.cli.options import Plugins


def schema(plugins: Plugins = None) -> None:
    """Print the JSON Schema of scenarios, with every plugin's options, for an editor's completion."""
    from scriptsim.cli import output
    from scriptsim.kit.json_schema import json_schema

    output.print_json(json_schema())
