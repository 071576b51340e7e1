"""The formats whose markers are fixed."""

from scriptsim.plugin.kinds import Format
from scriptsim.script.grammar import Frame, Grammar, Marker
from scriptsim.script.vocabulary import Vocabulary

LABEL, NEWLINE = Marker("label"), Marker("text", "\n")
IM_START, IM_END = Marker("control", "<|im_start|>"), Marker("control", "<|im_end|>")
END_OF_TEXT = "<|endoftext|>"


def usual_start(vocabulary: Vocabulary) -> tuple[Marker, ...]:
    """BOS, if the model's own tokeniser would add it."""
    return (Marker("control", vocabulary.bos),) if vocabulary.bos and vocabulary.adds_bos else ()


class Screenplay(Format):
    """`Name: line`, with a blank line between turns. Any model can read it."""

    def grammar(self, vocabulary: Vocabulary) -> Grammar:
        return Grammar(
            "screenplay",
            header=Frame(end=(NEWLINE,), gap="\n"),
            narration=Frame((Marker("text", "("),), end=(Marker("text", ")\n"),), gap="\n", indent=True),
            speech=Frame((LABEL, Marker("text", ":")), lead=" ", end=(NEWLINE,), gap="\n", indent=True),
            ends_at="newline",
            start=usual_start(vocabulary),
        )


class ChatML(Format):
    """ChatML with speakers' labels as the roles. The header and narration are `system` turns."""

    def grammar(self, vocabulary: Vocabulary) -> Grammar | None:
        if not {IM_START.text, IM_END.text} <= vocabulary.controls.keys():
            return None
        system = Frame((IM_START, Marker("text", "system\n")), end=(IM_END,), gap="\n")
        speech = Frame((IM_START, LABEL, NEWLINE), end=(IM_END,), gap="\n")
        start = tuple(marker for marker in usual_start(vocabulary) if marker != IM_START)
        return Grammar("chatml", system, system, speech, "control", start)


class Plain(Format):
    """No cues and nothing between turns: bare continuation, after the token that starts a document."""

    def grammar(self, vocabulary: Vocabulary) -> Grammar | None:
        # A chat model's BOS may be its role marker, where END_OF_TEXT is what came before each text it learnt from.
        openers = (END_OF_TEXT, vocabulary.bos, *vocabulary.eos)
        start = usual_start(vocabulary) or [
            Marker("control", one) for one in openers if one and one in vocabulary.controls
        ]
        if not start:
            return None
        return Grammar("plain", Frame(end=(NEWLINE,), gap="\n"), Frame(), Frame(), "eos", (start[0],))
