"""The TUI's panels. Each imports torch only once it is opened."""

from dataclasses import replace

import scriptsim
import scriptsim_lens


class LensPanel(scriptsim.Panel):
    """The prediction after each layer."""

    def look(self, run: scriptsim.Run, reading: scriptsim.Reading, position: int) -> scriptsim.Sheet:
        [sheet] = scriptsim_lens.lens(scriptsim_lens.Sight.of(run, reading, position), top=3).sheets()
        return replace(sheet, columns=("", *sheet.columns[1:]), rows=sheet.rows[::-1])


class AttentionPanel(scriptsim.Panel):
    """Where the heads look, by source and one by one, painted on the script."""

    def look(self, run: scriptsim.Run, reading: scriptsim.Reading, position: int) -> scriptsim.Sheet:
        sight = scriptsim_lens.Sight.of(run, reading, position)
        found, seen = scriptsim_lens.attention(sight), sight.seen
        # A head gives its own shares. The mean is mostly the first token's, so it is shown as shares of the rest.
        spread = (found.mean / found.mean[1:].sum().clamp(min=1e-9)).tolist()
        rows, paint = [("100%", "all heads")], [dict(zip(seen[1:], spread[1:], strict=True))]
        for source in found.shares:
            rows.append((f"{found.share(source):.0%}", f"  {source}"))
            paint.append({seen[n]: spread[n] for n, one in enumerate(found.sources) if one == source})
        for layer, head, most in found.by_focus():
            weights = found.weights[layer, head]
            rows.append((f"{weights[most]:.0%}", f"{layer}.{head} → {found.text(most)}"))
            paint.append({seen[n]: float(weights[n]) for n in (weights > 0.01).nonzero()[:, 0].tolist()})
        return scriptsim.Sheet(f"Attention for {sight}", ("share", "source, or head"), rows, paint=paint)


class TrigramsPanel(scriptsim.Panel):
    """The earlier tokens and heads that most raised this token."""

    def look(self, run: scriptsim.Run, reading: scriptsim.Reading, position: int) -> scriptsim.Sheet:
        found = scriptsim_lens.trigrams(scriptsim_lens.Sight.of(run, reading, position), top=30)
        [sheet], paint = found.sheets(), [{one.position: one.attention} for one in found.best]
        # The panel is narrow, and the paint shows what the last columns tell.
        return replace(sheet, columns=sheet.columns[:3], rows=[row[:3] for row in sheet.rows], paint=paint)
