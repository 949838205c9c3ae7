"""Ways to bring an engine something of a given size.

A probe takes the subjects and the size. It returns nothing if that was taken whole. Otherwise it
raises the refusal, or returns its words, or returns CUT.
"""

import base64
import functools
import hashlib
import io
import json
import os
import urllib.error
import urllib.request

from PIL import Image

from farhand_client.tasks.waiting import wait
from farhand_proto.wire import MIB, new_id
from farhand_server.tools.belt import Belt, Family
from farhand_server.tools.tool import BadCall
from harness.linking import as_peer
from harness.model import call
from harness.site import Page, redirect
from harness.talk import Talk
from harness.waiting import until

CUT = "cut"
TEMPLATE = """summary = "One."
seats = [{ name = "one", role = "builds", writes = true }]
stages = [{ name = "work", seats = ["one"] }]
"""


def rpc(name, fields):
    def probe(s, n):
        s.call(name, **fields(s, n))

    return probe


def counted(add):
    """`add` brings one more thing, and is given its number."""

    def probe(s, n):
        for number in range(vars(s).get("counted", 0), n):
            add(s, number)
            s.counted = number + 1

    return probe


def message(s, **fields):
    return {"conversation": new_id(12), "text": "Hello", **fields}


def put(s, size):
    data = bytes(size)
    file = {"sha256": hashlib.sha256(data).hexdigest(), "size": size}
    for offset in range(0, size, 2 * MIB):
        s.call("Files/Put", **file, offset=offset, data=data[offset : offset + 2 * MIB])
    return file | {"name": "zeros.bin"}


def queue(s, text):
    s.call("Conversations/Send", conversation=s.asking[0].id, text=text, queue=True)


def approach(seats=1, stages=1):
    names = [f"s{n}" for n in range(seats)]
    work = [{"name": f"w{n}", "seats": [names[n % seats]]} for n in range(max(seats, stages))]
    team = [{"name": name, "role": "worker", "writes": True} for name in names]
    return {"name": "mine", "seats": team, "stages": work}


def task(**fields):
    return {"brief": {"outcome": "Look."}, **fields}


def prerequisites(s, n):
    keys = vars(s).setdefault("keys", [])
    keys += [s.call("Tasks/Add", **task()).key for _ in range(n - len(keys))]
    s.call("Tasks/Add", **task(after=keys))


def guidance(s, n):
    for _ in range(5):
        s.call("Tasks/Steer", key=s.spare.underway, text="x" * (n // 5))


def full_queue(s, n):
    for _ in range(20):
        queue(s.spare, "x" * (n // 20))


def long_approach(n):
    made = approach(seats=10)
    return made | {"seats": [seat | {"prompt": "x" * (n // 10)} for seat in made["seats"]]}


def patch(s, n):
    s.machine.model.script(call("write", path="big.txt", content=("x" * 998 + "\n") * (n // 1000)))
    [file] = s.call("Tasks/Diff", key=s.spare.result).files
    return file.cut and CUT


def backlog(s, n):
    trigger = {"backlog": {"command": f"head -c {n} /dev/zero | tr '\\0' x"}}
    made = s.call("Automations/Add", **automation(s, trigger=trigger, yolo=True))
    s.call("Automations/Test", **s.as_reviewed(made.id))


def quoted(s, n):
    s.wait_until_idle()
    s.call("Automations/Test", **s.as_reviewed(s.spare.webhook), payload=b"@".rjust(n, b"x"))
    s.wait_until_idle()
    return cut_unless(b"x@" in s.machine.model.bodies[-1])


def letters(method):
    """What the other end of a link is told of its n-th letter."""

    def probe(s, n):
        with as_peer(s.machine, s.lasting.link) as peer:
            for _ in range(vars(s).get("sent", 0), n):
                request = s.machine.request(method, id=new_id(), text="Hello")
                receipt = s.machine.send(method, request.SerializeToString(), peer)
        s.sent = n
        return receipt.outcome == receipt.OUTCOME_FULL and CUT

    return probe


def automation(s, **fields):
    return {"work": s.work(), "trigger": {"webhook": True}, **fields}


def webhook(s, n):
    hook = s.call("Automations/Secret", id=s.listening)
    request = urllib.request.Request(hook.url, b"x" * n, {"Authorization": f"Bearer {hook.secret}"})
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
    except urllib.error.HTTPError as error:
        with error:
            return error.read().decode()
    finally:
        s.wait_until_idle()


def padded_ping(s, n):
    """All of it is one field that the engine does not know."""
    length = n - 5
    varint = bytes((length >> shift) & 127 | 128 * (shift < 21) for shift in (0, 7, 14, 21))
    s.machine.send("Engine/Ping", b"\x0a" + varint + bytes(length))


def _turn(s, *replies):
    s.wait_until_idle()
    s.machine.model.script(*replies)
    talk = Talk(s.machine.owner, s.project)
    return talk, talk.turn("Go", yolo=True)


def reply(parts):
    return lambda s, n: _turn(s, parts(n))[1].error


def tool(s, *calls):
    """What the model is told of the last of these calls."""
    _turn(s, list(calls))
    return s.machine.model.messages("tool")[-1]


def cut_unless(seen):
    return None if seen else CUT


def read(s, text):
    return tool(s, call("read", path=s.file("read.txt", text)))


def long_read(s, n):
    return cut_unless("@" in read(s, "\n".rjust(n // 50, "x") * 50 + "@"))


def grep(s, text):
    return tool(s, call("grep", pattern="x", path=s.file("grep.txt", text)))


def names(s, n):
    for number in range(n):
        s.file(f"many/{number:04}", "")
    return cut_unless(f"{n - 1:04}" in tool(s, call("ls", path="many")))


def edit(s, n):
    path = s.file("edit.txt", "a" + "\n".rjust(4000, ".") * (n // 4000) + "." * (n % 4000 - 1))
    said = tool(s, call("edit", path=path, old_string="a", new_string="b"))
    return "MB" in said and said


def command(s, n):
    said = tool(s, call("bash", command="echo done #".ljust(n, "x")))
    return not said.startswith("done") and said


def output(s, before, after):
    """Whether a mark is seen that has so many bytes before it and after it."""
    path = s.file("out.txt", "." * before + "@" + "." * after)
    return cut_unless("@" in tool(s, call("bash", command=f"cat {path}")))


def fetch(s, path, **more):
    s.call("Settings/Set", key="web.private", value=json.dumps([s.machine.site.name]))
    return tool(s, call("web_fetch", url=f"{s.site}{path}", **more))


def redirects(s, n):
    pages = s.machine.site.pages
    pages |= {f"/{left}": redirect(f"/{left - 1}") for left in range(1, n + 1)}
    pages["/0"] = Page("Arrived")
    return "Arrived" not in (said := fetch(s, f"/{n}")) and said


def page(s, n):
    s.machine.site.pages[f"/page{n}"] = Page("x" * n)
    return " MB" in (said := fetch(s, f"/page{n}", offset=n - 10)) and said


def piece(s, n):
    s.machine.site.pages[f"/piece{n}"] = Page("@".rjust(n, "x"))
    return cut_unless("x@" in fetch(s, f"/piece{n}"))


def service_answer(s, n):
    s.machine.site.pages["/answer"] = Page("@".rjust(n, "x"))
    s.call("Accounts/Connect", **keyed(name="a0", url=s.site))
    tool(s, call("use_service", name="a0"), call("a0_request", method="GET", path="/answer"))
    return s.machine.model.messages("tool")[-1]


def allowed_by_rule(s, n):
    s.wait_until_idle()
    s.machine.model.script(call("bash", command="./run ".ljust(n, "x")))
    (talk := Talk(s.machine.owner, s.project)).send("Go")
    return cut_unless(talk.next("question_asked").rules)


def recalled(s, n):
    for number in range(n):
        s.call("Memory/Add", text=f"The zebra {number} is striped")
    return cut_unless(tool(s, call("recall", query="zebra")).count("is striped") == n)


def _picture(s, size):
    Image.new("1", size).save(path := s.machine.user_home / "picture.png")
    return tool(s, call("view_image", path=str(path)))


def picture_side(s, n):
    _picture(s, (n, 8))
    url = s.machine.model.messages("user")[-1][-1]["image_url"]["url"]
    return cut_unless(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).width == n)


def pixels(s, n):
    return "has over" in (said := _picture(s, (10_000, n // 10_000))) and said


def templates(s, n):
    (folder := s.machine.home.root / "teams").mkdir(exist_ok=True)
    for number in range(n):
        (folder / f"t{number:02}.toml").write_text(TEMPLATE)
    return cut_unless(f"t{n - 1:02}" in str(s.call("Teams/List")))


def argument(kind, name, value, **others):
    """Without an engine: a call is checked before anything runs it."""

    def probe(s, n):
        try:
            belt = Belt([Family("one", (kind,))])
            belt.parse(kind.name, json.dumps({name: value(n), **others}))
        except BadCall as error:
            return str(error)

    return probe


def instructions(files):
    """`files` gives each one's text by its path."""

    def probe(s, n):
        folder = s.machine.user_home / new_id(8)
        for name, text in files(n).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return " ".join(s.call("Projects/Show", place={"workspace": str(folder)}).problems)

    return probe


def imports(n):
    chain = {f"{depth}.md": f"@{depth + 1}.md" for depth in range(1, n)}
    return {"AGENTS.md": "@1.md", **chain, f"{n}.md": "The end."}


def settings_file(s, n):
    s.file(".farhand/config.toml", "#" * n)
    try:
        return " ".join(s.call("Projects/Show").problems)
    finally:
        s.file(".farhand/config.toml", "")


def servers(s, n):
    listed = {f"s{number}": {"command": "true"} for number in range(n)}
    s.file(".mcp.json", json.dumps({"mcpServers": listed}))
    try:
        return " ".join(s.call("Tools/List").mistakes)
    finally:
        s.file(".mcp.json", "{}")


PROGRAM = 'prompt = "Say it"\n[output]\ntype = "object"\n'


def program(s, n):
    send = {"conversation": new_id(12), "place": {"workspace": s.project}}
    text = '{"it": "%s"}' % ("x" * (n - 10))
    s.call("Programs/Run", program=s.file("say.toml", PROGRAM), input=text, send=send)


def programs(s, n):
    for number in range(n):
        s.file(f".farhand/programs/p{number}.toml", PROGRAM)
    s.call("Programs/List")


def template(key):
    def probe(s, n):
        s.file(f".farhand/teams/{s.name}.toml", f"allowance.{key} = {n}\n{TEMPLATE}")
        s.call("Teams/Show", name=s.name)

    return probe


def links(s, n):
    for number in range(len(s.call("Links/List").links), n):
        s.call("Links/Invite", name=f"guest{number}", relay=s.relay)


def unsent(s, number):
    if not number:
        s.wait_until_idle()
        until(lambda: not any(link.unsent for link in s.call("Links/List").links), "the outbox")
        s.call("Links/Move", name=s.lasting.link, relay=f"{s.site}/no-relay".replace("http", "ws"))
    s.call("Links/Post", name=s.lasting.link, text=f"Letter {number}")


def tags(s, n):
    s.machine.site.pages[f"/tags{n}"] = Page(f"{'<meta>' * n}Last", "text/html")
    return cut_unless("Last" in fetch(s, f"/tags{n}"))


def restorable(s, n):
    (path := s.machine.cwd / f"{n}.bin").write_bytes(bytes(n))
    talk, _ = _turn(s, call("bash", command=f"rm {path}"))
    talk.rewind(next(event for event in talk.events() if event.HasField("user_message")))
    return cut_unless(path.exists())


def listed_changes(s, n):
    s.machine.model.script(call("bash", command=f"touch $(seq {n})"))
    key = s.call("Tasks/Add", **task(when="WHEN_NOW", yolo=True)).key
    wait(s.machine.owner, key)
    return cut_unless(len(s.call("Tasks/Show", key=key).result.files) == n)


def picture_file(s, n):
    """A small picture, and then a hole."""
    Image.new("RGB", (8, 8)).save(path := s.machine.user_home / "large.png")
    os.truncate(path, n)
    return " MB" in (said := tool(s, call("view_image", path=str(path)))) and said


def typed(*words):
    """Blanks fill the input up, as the engine would refuse so many words."""

    def probe(s, n):
        done = s.machine.run(*words, "-", stdin=f"Say {s.name}".ljust(n), code=None)
        return done.returncode and done.stderr

    return probe


keyed = functools.partial(dict, header="X-Key", key="not-a-real-key")
