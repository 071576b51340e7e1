"""Conversations in from files, and runs out to them. Each format has a module."""

import scriptsim
from scriptsim_files import chatgpt, fountain, markdown, messages, own, page, plain_text, sillytavern, tables


@scriptsim.hookimpl
def register_importers(register: scriptsim.Register) -> None:
    register("json", own.JsonImporter)
    register("chatgpt", chatgpt.ChatGpt)
    register("sillytavern", sillytavern.SillyTavern)
    register("sharegpt", messages.ShareGpt)
    register("openai", messages.OpenAiImporter)
    register("csv", tables.CsvImporter)
    register("fountain", fountain.FountainImporter)
    register("text", plain_text.PlainText)


@scriptsim.hookimpl
def register_exporters(register: scriptsim.Register) -> None:
    register("json", own.JsonExporter)
    register("html", page.Html)
    register("html-full", page.FullHtml)
    register("csv", tables.TurnsExporter)
    register("csv-tokens", tables.TokensExporter)
    register("markdown", markdown.Markdown)
    register("fountain", fountain.FountainExporter)
    register("openai", messages.OpenAiExporter)
