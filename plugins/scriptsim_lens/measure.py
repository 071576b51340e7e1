"""Attention by source, for each turn."""

from __future__ import annotations

import asyncio

import scriptsim

NAMES = {"attention_persona": "persona", "attention_own": "own lines", "attention_others": "others"}


class AttentionMeasure(scriptsim.Measure):
    """The share of attention on the speaker's persona, on its own earlier lines, and on other speakers' lines.

    `attention_persona`, `attention_own` and `attention_others` are means over every head and every token of the line.
    It reads the whole view again for each turn.
    """

    def names(self) -> list[str]:
        return list(NAMES)

    async def measure(self, scene: scriptsim.Scene, turn: scriptsim.Turn) -> dict[str, float]:
        from scriptsim_lens.attending import attention
        from scriptsim_lens.sights import Sight

        tokens = scene.in_view(turn)
        if turn.speaker is None or len(tokens) < 2:
            return {}
        length = sum(token.turn == turn.index and token.part == "line" for token in tokens.values())
        sight = Sight(scene.open_model(turn), tokens, turn.speaker, scene.scenario.to_json())
        found = await asyncio.to_thread(attention, sight, last=length)
        return {name: sum(found.share(one) for one in found.shares if one.kind == kind) for name, kind in NAMES.items()}
