"""Print what a plugin's command has found."""

from collections.abc import Iterable

from scriptsim.cli import output
from scriptsim.script.display import printable
from scriptsim.script.sheets import Sheet


def print_sheets(sheets: Iterable[Sheet]) -> None:
    console = output.console()
    for number, sheet in enumerate(sheets):
        console.print("\n" * bool(number) + printable(sheet.title), style="bold")
        output.print_table([printable(column) for column in sheet.columns], sheet.rows)
        if sheet.note:
            console.print(printable(sheet.note), style="dim")
