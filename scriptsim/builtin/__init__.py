"""The plugins that are part of the engine itself: the formats, the back ends and the model as an author."""

from scriptsim.builtin import backends, formats
from scriptsim.builtin.model_author import ModelAuthor
from scriptsim.builtin.template import Template
from scriptsim.hookspecs import Register, hookimpl
from scriptsim.script.log import MODEL


@hookimpl
def register_formats(register: Register) -> None:
    register("screenplay", formats.Screenplay)
    register("chatml", formats.ChatML)
    register("template", Template)
    register("plain", formats.Plain)


@hookimpl
def register_backends(register: Register) -> None:
    register("gpu", backends.Gpu)
    register("cpu", backends.Cpu)
    register("transformers", backends.Transformers)


@hookimpl
def register_authors(register: Register) -> None:
    register(MODEL, ModelAuthor)
