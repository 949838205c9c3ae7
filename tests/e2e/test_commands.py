"""The command line: workspaces, exit codes, JSON and errors."""

import json

from farhand_proto.version import VERSION
from harness.model import Gate, Status, call, delta


def test_with_no_model_the_error_names_the_fix_and_a_key_exported_later_works(machine, model):
    result = machine.json("chat", "--once", "Hello", code=1)
    assert (result["ok"], result["stop"], result["conversation"]) == (False, "error", None)
    assert "farhand connect" in result["error"] and "OPENROUTER_API_KEY" in result["error"]
    model.script("Hello.")
    exported = {"OPENAI_API_KEY": "sk-late", "OPENAI_BASE_URL": model.url}
    assert machine.json("chat", "--once", "Hello", env=exported)["model"] == "openai/one"
    assert model.headers[0]["Authorization"] == "Bearer sk-late"


def test_commands_get_the_newest_clients_environment(devbox, model):
    model.script(call("bash", command='echo "$SSH_AUTH_SOCK $PATH"'), "Seen.")
    newer = {"SSH_AUTH_SOCK": "/new/agent", "PATH": "/new/bin:/usr/bin:/bin"}
    devbox.run("exec", "Look", "--yolo", env=newer)
    assert model.messages("tool")[0].strip() == "/new/agent /new/bin:/usr/bin:/bin"


def test_the_workspace_is_the_one_named_else_the_git_root_else_here_but_never_the_home(
    devbox, model
):
    model.otherwise = "Here."
    inside, plain = devbox.cwd / "src", devbox.user_home / "plain"
    inside.mkdir()
    plain.mkdir()

    def workspace(*words, cwd):
        told = devbox.run("exec", "Where?", *words, cwd=cwd).stderr
        return devbox.json("conversations", "--limit", 1)[0]["workspace"], told

    assert workspace(cwd=inside) == (str(devbox.cwd), "")
    assert workspace("--workspace", ".", cwd=inside) == (str(inside), "")
    assert workspace(cwd=plain) == (str(plain), "")
    scratch, told = workspace(cwd=devbox.user_home)
    assert scratch.startswith(str(devbox.home.work)) and scratch in told
    assert "is not a directory" in devbox.run("exec", "Hi", "--workspace", "no", code=1).stderr


def test_each_way_of_stopping_has_its_exit_code(devbox, model):
    model.script(Status(403, "not for you"))
    failed = devbox.json("exec", "Go", code=2)
    assert failed["stop"] == "incomplete" and "not for you" in failed["error"]
    model.script(call("ls"), call("ls"))
    capped = devbox.json("exec", "Go", "--max-turns", 2, code=3)
    assert (capped["stop"], capped["steps"]) == ("turn-cap", 2)
    model.otherwise = [Gate()]
    assert devbox.json("exec", "Go", "--timeout", 0.2, code=3)["stop"] == "deadline"
    assert devbox.json("exec", "Go", "--max-hours", 0.00005, code=3)["stop"] == "deadline"


def test_a_prompt_on_stdin_is_the_same_however_it_was_saved(devbox, model):
    model.otherwise = "Read."
    for saved in ("é\nb\n".encode(), "\ufeffé\r\nb\r\n".encode()):
        devbox.run("exec", "-", stdin=saved)
        assert model.messages("user") == ["é\nb\n"]
    assert b"not UTF-8" in devbox.run("exec", "-", stdin=b"caf\xe9", code=1).stderr


def test_escape_codes_from_a_model_are_never_printed_and_json_keeps_them_as_data(devbox, model):
    hostile = "\x1b]52;c;aGk=\x07safe\x1b[2J \x9b1m"
    model.otherwise = [delta(content=hostile)]
    assert devbox.run("exec", hostile).stdout == "safe \\x9b1m\n"
    result = devbox.json("exec", "Again")
    assert result["answer"] == hostile
    for words in (["conversations"], ["conversations", "show", result["conversation"]]):
        assert not {"\x1b", "\x9b"} & set(devbox.run(*words).stdout)


def test_stream_json_prints_an_event_a_line_and_then_the_result(devbox, model):
    model.script(call("ls"), "Done.")
    printed = devbox.run("exec", "Look", "--stream-json").stdout
    *events, result = map(json.loads, printed.splitlines())
    kinds = [event["type"] for event in events if event["type"] != "delta"]
    assert kinds == [
        *("user_message", "turn_started", "reply", "tool_started", "tool_result"),
        *("reply", "turn_ended"),
    ]
    assert result["answer"] == "Done."


def test_wrong_arguments_exit_1_with_a_sentence_and_start_no_engine(machine):
    for words, cause in [
        (["conversatons"], 'Did you mean "conversations"?'),
        (["status"], 'Did you mean "engine status"?'),
        (["fix the test"], 'put "exec" before it'),
        (["exec"], "required: prompt"),
        (["exec", "Hi", "--max-turns", "0"], "above 0"),
        (["chat"], "needs a terminal"),
        (["inbox", "--host", "a", "--at", "b"], "not both"),
        (["devices", "revoke"], "or --all"),
        (["forward", "99999"], "not a port"),
    ]:
        assert cause in machine.run(*words, code=1).stderr
    assert machine.json("exec", code=1)["stop"] == "error"
    assert machine.json("version") == {"version": VERSION}
    assert machine.run("help", "config", "set").stdout.startswith("usage: farhand config set")
    assert not machine.engines()
