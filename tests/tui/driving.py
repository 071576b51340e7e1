"""Drive the interface as a user would, waiting on what is shown and never on the clock."""

import asyncio
import time

from scriptsim.tui.screens.live import LiveScreen

PATIENCE = 120  # seconds; only a failing test waits this long


def rows_of(widget):
    return [widget.render_line(y).text.rstrip() for y in range(widget.size.height)]


def text_of(widget):
    return "\n".join(rows_of(widget))


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return self.app.screen

    @property
    def view(self):
        return self.screen.view

    @property
    def pointed_at(self):
        return self.view.inspect().stop

    def sight(self):
        """All the text on the screen."""
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause(0)

    async def enter(self, text):
        """Type into the field that has the focus. One key at a time would be slow."""
        await self.until(lambda: hasattr(self.app.focused, "insert_text_at_cursor"))
        self.app.focused.insert_text_at_cursor(text)
        await self.press("enter")

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert self.app.is_running, "the app has exited"
            assert time.monotonic() < deadline, f"gave up waiting, with this on the screen:\n{self.sight()}"
            await asyncio.sleep(0.01)
        await self.pilot.pause(0)
        return result

    async def see(self, text):
        await self.until(lambda: text in self.sight())

    async def reach(self, kind):
        await self.until(lambda: type(self.screen) is kind and self.screen.is_mounted and self.screen.size.width)
        await self.pilot.pause()
        return self.screen

    async def watch_to_the_end(self):
        """Wait for the live scene that has been asked for to finish, and give its run."""
        screen = await self.reach(LiveScreen)
        screen.speed = 500
        await self.until(lambda: screen.stage.over and screen.run.status != "running")
        return screen.stage.run

    def locate(self, widget, text):
        """The offset of some ASCII text within a widget."""
        y, row = next((y, row) for y, row in enumerate(rows_of(widget)) if text in row)
        return row.index(text) + widget.gutter.left, y + widget.gutter.top
