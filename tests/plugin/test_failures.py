"""A plugin that raises, returns nonsense or clashes is named, and the run so far is kept."""

import pytest
from oracle import assert_same_run

import scriptsim


def faulty(base, method, result):
    """A plugin whose method works for two turns and then gives `result`, or raises it."""

    def act(self, *arguments):
        context = next(one for one in arguments if isinstance(one, scriptsim.Scene | scriptsim.Line))
        if (context.turn_index if isinstance(context, scriptsim.Scene) else context.turn.index) < 2:
            return healthy[method](*arguments)
        if isinstance(result, BaseException):
            raise result
        return result(*arguments) if callable(result) else result

    healthy = {
        "author": lambda scene, assigned: assigned,
        "assign": lambda scene, authors: authors,
        "next_speaker": lambda scene, candidates: candidates[0],
        "reason": lambda scene: None,
        "apply": lambda logits, line: logits,
        "steer": lambda logits, line: logits,
        "measure": lambda scene, turn: {},
        "extend": lambda line: line.write("Hi") or line.end(),
    }
    return type("Faulty", (base,), {method: act})


@pytest.mark.parametrize(
    ("hook", "key", "cls", "message"),
    [
        (
            "roles",
            "roles",
            faulty(scriptsim.Roles, "author", KeyError("oops")),
            r"failed at test_failures.py:\d+: KeyError",
        ),
        ("roles", "roles", faulty(scriptsim.Roles, "author", SystemExit(0)), "SystemExit"),
        ("roles", "roles", faulty(scriptsim.Roles, "author", "nobody"), "returned 'nobody'"),
        ("roles", "roles", faulty(scriptsim.Roles, "assign", {"Ann": "model"}), "every speaker"),
        ("turns", "turns", faulty(scriptsim.Turns, "next_speaker", 7), "returned 7"),
        ("stop_conditions", "stop", faulty(scriptsim.StopCondition, "reason", True), "a reason as text"),
        ("feedback", "feedback", faulty(scriptsim.Feedback, "steer", lambda _, line: line.write("Hi")), "being drawn"),
        ("decoder_steps", "decoder", faulty(scriptsim.DecoderStep, "apply", None), "a float tensor"),
        ("decoder_steps", "decoder", faulty(scriptsim.DecoderStep, "apply", lambda logits, _: logits[:3]), "of shape"),
        ("decoder_steps", "decoder", faulty(scriptsim.DecoderStep, "apply", lambda logits, _: logits / 0), "finite"),
        (
            "feedback",
            "feedback",
            faulty(scriptsim.Feedback, "steer", lambda logits, _: logits - float("inf")),
            "every token",
        ),
        ("measures", "measures", faulty(scriptsim.Measure, "measure", {"x": float("nan")}), "finite numbers"),
        ("authors", "cast", faulty(scriptsim.Author, "extend", None), "adds nothing"),
        ("authors", "cast", faulty(scriptsim.Author, "extend", lambda line: line.note("x", data=object())), "not JSON"),
        (
            "authors",
            "cast",
            faulty(scriptsim.Author, "extend", lambda line: line.set({"setting": "x"})),
            "cannot change",
        ),
    ],
)
def test_faulty_plugin_is_named_and_the_run_so_far_is_kept(play, plug, hook, key, cls, message):
    plug(hook, faulty=cls)
    with pytest.raises(scriptsim.PluginError, match=message) as raised:
        play(**{key: {"Ann": {"author": "faulty"}} if key == "cast" else "faulty"})
    run = scriptsim.Store().run()
    assert "'faulty' (from test_plugin_0)" in str(raised.value) and run.ended_by == str(raised.value)
    assert run.status == "failed" and run.turns[0].ended_by


def test_failed_run_resumes_once_the_plugin_is_mended(play, plug):
    broken = [True]

    class Flaky(scriptsim.DecoderStep):
        async def apply(self, logits, line):
            assert not (broken and line.turn.index == 2)
            return logits

    plug("decoder_steps", flaky=Flaky)
    with pytest.raises(scriptsim.PluginError):
        play(decoder="flaky")
    broken.clear()
    assert_same_run(scriptsim.resume()[0].to_dict(), play().to_dict())


def test_clash_names_both_plugins(play, plug):
    plug("roles", swap=type("Mine", (scriptsim.Roles,), {}))
    with pytest.raises(scriptsim.ScenarioError, match="scriptsim_roles and test_plugin_0 both register"):
        play(roles="swap")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "mine.py failed at mine.py:2: ZeroDivisionError"),
        ("def f(:", "SyntaxError"),
        ("x = 1", "registers nothing"),
        ("@scriptsim.hookimpl\ndef register_role(register): pass", "Did you mean 'register_roles'?"),
        ("@scriptsim.hookimpl\ndef register_roles(register): register('x', dict)", "subclass of scriptsim.Roles"),
        (
            "@scriptsim.hookimpl\ndef register_turns(register): register('x', scriptsim.Turns)",
            "lacks the method next_speaker",
        ),
    ],
)
def test_faulty_plugin_file_is_named(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(f"import scriptsim\n{source}")
    with pytest.raises(scriptsim.PluginError) as raised:
        scriptsim.use_plugin(tmp_path / "mine.py")
    assert "mine.py" in str(raised.value) and message in str(raised.value)


def test_plugin_reads_the_model_before_each_token(play, plug):
    class Understudy(scriptsim.Roles):
        small: str
        doubt: float = 4.0

        async def author(self, scene, assigned):
            next_token = await scene.peek(self.small)
            return assigned if next_token.entropy > self.doubt else self.small

    from scriptsim.testing import fake_model

    plug("roles", understudy=Understudy)
    run = play(authors={"small": {"model": fake_model(1)}}, roles={"understudy": {"small": "small", "doubt": 3.2}})
    line = [token for token in run.readings[1].tokens if token.part == "line"]
    assert {(token.author, token.entropy > 3.2) for token in line} == {("model", True), ("small", False)}


async def awaited(self, scenario): ...


@pytest.mark.filterwarnings("ignore:Field name")
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"autor": lambda *_: None}, "Did you mean `author`"),
        ({"observe": lambda *_: None}, "only decoder steps"),
        ({"apply": lambda *_: None}, "nothing calls. Roles has: assign, author"),
        ({"check": awaited}, "never awaited"),
        ({"author": lambda self, scene: None}, r"needs `author\(self, scene, assigned\)`"),
        ({"steer": lambda self, line, logits: None}, r"needs `steer\(self, logits, line\)`"),
        ({"__init__": lambda self: None}, "Declare options as fields"),
        ({"__annotations__": {"author": str}}, "hides Roles.author"),
        ({"needs": "owm"}, "Choose from: own"),
    ],
)
def test_class_that_could_not_work_is_refused(plug, body, message):
    with pytest.raises(scriptsim.PluginError, match=message):
        plug("roles", mine=type("Mine", (scriptsim.Roles,), body))


def test_option_cannot_serve_as_state(plug, play):
    class Counting(scriptsim.Roles):
        count: int = 0

        def author(self, scene, assigned):
            self.count += 1
            return assigned

    plug("roles", counting=Counting)
    with pytest.raises(scriptsim.PluginError, match="`count` would be lost on resume"):
        play(roles="counting")


def test_missing_await_is_suspected(plug, play):
    class Hasty(scriptsim.Roles):
        def author(self, scene, assigned):
            (peeking := scene.peek()).close()
            return peeking.entropy

    plug("roles", hasty=Hasty)
    with pytest.raises(scriptsim.PluginError, match="`await` missing"):
        play(roles="hasty")
