"""Servers that only write, and what every connection promises."""

import json

import pytest
from oracle import assert_numbers_are_true

import scriptsim
from scriptsim_servers.connection import connection_to
from scriptsim_servers.settings import find

KEY = "sk-0123456789abcdef"
CAST = {"Ann": {"author": "far", "persona": "You are Ann."}, "Bob": {"secret": "The map is forged."}}


@pytest.fixture
def chat(mock, name_server, scenario):
    """Give a scenario in which a hosted API writes for Ann."""

    def make(keys=None, **settings):
        name_server(**{"kind": "openai", "url": mock.url, "model": "big", "key": KEY} | settings)
        return scenario(**{"cast": CAST, "authors": {"far": {"server": "lab"}}, "limits": {"turns": 1}} | (keys or {}))

    return make


@pytest.mark.parametrize("kind", ["openai", "ollama"])
def test_the_server_writes_from_its_own_view_and_a_local_model_reads(chat, mock, kind):
    run = scriptsim.run(chat({"decoder": {"temperature": 0.5}, "limits": {"turns": 3}}, kind=kind))
    assert [turn.text for turn in run.turns[::2]] == ["Ahoy.", "Ahoy."]
    body = mock.heard[-1]["body"]
    assert [one["role"] for one in body["messages"]] == ["system", "user", "assistant", "user"]
    assert "forged" not in json.dumps(mock.heard)
    assert body.get("options", body)["temperature"] == run.events[0].data["settings"]["temperature"] == 0.5
    assert_numbers_are_true(run.to_dict())


def test_any_other_chat_api_gets_its_own_path_and_only_the_common_fields(chat, mock):
    extra = {"seed": None, "top_k": 0}
    run = scriptsim.run(chat({"decoder": {"top_p": 0.9}}, kind="chat", url=f"{mock.url}/compatible/", extra=extra))
    [request] = mock.heard
    settings = {"model": "big", "temperature": 1, "top_p": 0.9, "max_tokens": 12, "top_k": 0}
    assert (run.turns[0].text, request["path"]) == ("Ahoy.", "/compatible/chat/completions")
    assert request["body"] == settings | {"stream": False, "messages": request["body"]["messages"]}
    assert run.events[0].data["settings"] == settings | {"model": "big-1"}


def test_ollama_is_left_no_prompt_or_sampler_of_its_own(chat, mock):
    keys = {"cast": {"Ann": {"author": "far"}}, "decoder": {}}
    scriptsim.run(chat(keys, kind="ollama", extra={"keep_alive": "1h", "num_ctx": 99}))
    body = mock.heard[0]["body"]
    assert (body["messages"][0], body["keep_alive"]) == ({"role": "system", "content": ""}, "1h")
    assert body["options"].items() >= {"temperature": 1, "top_k": 0, "top_p": 1, "num_ctx": 99}.items()


@pytest.mark.parametrize(
    ("text", "reason", "ended_by"),
    [(None, "content_filter", "filter"), ("", "stop", "author"), ("A", "length", "limit")],
)
def test_an_empty_or_cut_reply_says_how_it_ended(chat, mock, text, reason, ended_by):
    mock.faults = [(200, {}, {"choices": [{"message": {"content": text}, "finish_reason": reason}]})]
    [turn] = scriptsim.run(chat()).turns
    assert (turn.text, turn.ended_by) == (text or "", ended_by)


@pytest.mark.parametrize(
    "reply", [{"error": {"message": "Busy"}}, {"choices": [{"message": {"content": "Ah"}, "error": "Busy"}]}]
)
def test_an_error_sent_as_a_success_is_no_line(chat, mock, reply):
    mock.faults = [(200, {}, reply)]
    with pytest.raises(scriptsim.ModelError, match=r"Busy.*tried once"):
        scriptsim.run(chat(retries=0))


@pytest.mark.parametrize(
    ("decoder", "said"), [({"min_p": 0.1}, "cannot be applied"), ({"temperature": 3}, "at most 2")]
)
def test_a_step_that_the_server_lacks_is_refused_before_any_request(chat, mock, decoder, said):
    with pytest.raises(scriptsim.ModelError, match=said):
        scriptsim.run(chat({"decoder": decoder}))
    assert not mock.heard


def test_a_plain_request_goes_through_no_proxy(chat, mock, monkeypatch):
    for name, value in {"http_proxy": mock.url, "all_proxy": mock.url, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
    scriptsim.run(chat())
    assert mock.heard[0]["path"] == "/v1/chat/completions"  # a proxy is given the whole address


def test_a_faulty_proxy_is_explained_and_not_quoted(mock, name_server, monkeypatch):
    monkeypatch.setenv("https_proxy", f"socks://{KEY}@127.0.0.1:{mock.server_port}")
    monkeypatch.setenv("no_proxy", "")
    name_server(kind="chat", url=mock.url.replace("http", "https"))
    with pytest.raises(scriptsim.ModelError, match="HTTPS_PROXY") as caught:
        connection_to("lab")
    assert KEY not in str(caught.value)


def test_a_key_that_the_server_repeats_is_never_stored(chat, mock, db):
    mock.line = f"Your key is {KEY}."
    assert scriptsim.run(chat()).turns[0].text == "Your key is [key]."
    mock.faults = [(400, {}, {"error": {"message": f"Bad {KEY}"}})]
    with pytest.raises(scriptsim.ModelError, match=r"400: Bad \[key\]"):
        scriptsim.run(chat())
    assert {one["key"] for one in mock.heard} == {f"Bearer {KEY}"}
    stored = b"".join(path.read_bytes() for path in db.parent.glob("runs.db*"))
    assert KEY.encode() not in stored
    assert mock.url.encode() not in stored


def test_a_redirect_is_not_followed(chat, mock):
    mock.faults = [(307, {"Location": f"{mock.url}/elsewhere"}, {})]
    with pytest.raises(scriptsim.ModelError, match="redirects"):
        scriptsim.run(chat())
    assert len(mock.heard) == 1


def test_a_scenario_cannot_give_an_address(play, mock):
    with pytest.raises(scriptsim.ScriptsimError, match="cannot give an address"):
        play(model=f"server:{mock.url}")
    assert not mock.heard


def test_retry_after_is_honoured(chat, mock):
    mock.faults = [(429, {"Retry-After": "1"}, {})]
    assert scriptsim.run(chat()).status == "finished"
    assert mock.heard[1]["time"] - mock.heard[0]["time"] >= 1


def test_retries_end_and_the_run_can_be_resumed(chat, mock):
    mock.faults = [(503, {}, {"error": "loading"})] * 2
    with pytest.raises(scriptsim.ModelError, match="tried 2 times"):
        scriptsim.run(chat(retries=1))
    scriptsim.resume("last")
    assert scriptsim.Store().run("last").turns[0].text == "Ahoy."


def test_a_slow_server_times_out(chat, mock):
    mock.pause = 0.5
    with pytest.raises(scriptsim.ModelError, match="no answer within"):
        scriptsim.run(chat(timeout=0.1, retries=0))


def test_a_sweep_keeps_to_the_limit_of_requests_in_flight(chat, mock):
    mock.pause = 0.1
    scriptsim.sweep(chat({"sweep": {"repeats": 12}}, in_flight=3))
    assert (len(mock.heard), 1 < mock.most_busy <= 3) == (12, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_as_people_save_them(no_servers_of_the_users, monkeypatch, encoding):
    text = "lab:\r\n  kind: vLLM\r\n  url: http://127.0.0.1:1/v1/\r\n  key_env: LAB_KEY\r\n"
    no_servers_of_the_users.write_bytes(text.encode(encoding))
    monkeypatch.setenv("LAB_KEY", f"{KEY}\n")
    assert (find("lab").root, find("lab").key.get_secret_value()) == ("http://127.0.0.1:1", KEY)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"lab: {{kind: vllm, url: 'http://me:{KEY}@127.0.0.1'}}", "no password"),
        (f"lab: {{kind: vllm, url: 'http://127.0.0.1', kee: {KEY}}}", "Did you mean `key`"),
        (f"lab:\n  key: [{KEY}", "not valid YAML"),
        (f"lab:\n  tokenizer: gpt2\n    {KEY}", ":3: this should be like"),
        (f"lab:\n  url: http://a\n  key: {KEY}\n# other:\n  url: http://b", ":5: this is given twice"),
        (f"lab: {{kind: chat, url: 'http://a', key: {KEY}, extra: {{api_key: {KEY}}}}}", "also in `extra`"),
        (f"lob: {{}}\n{KEY}:", "There is: lob"),
    ],
)
def test_faulty_settings_are_explained_and_not_quoted(no_servers_of_the_users, text, said):
    no_servers_of_the_users.write_text(text)
    with pytest.raises(scriptsim.ModelError, match=said) as caught:
        find("lab")
    assert KEY not in str(caught.value)
