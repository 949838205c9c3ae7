"""The page on a heavy home: how soon it can be used, and whether a long conversation swells it."""

import statistics

from bench.figures import single_table
from bench.heavy import LONG, furnish
from bench.heavy import prepare as prepare
from harness.browser import chromium, opened, serve
from harness.machine import Machine

MESSAGES = 10_000
# Notes when all of these selectors first match, once that frame is painted.
_USABLE = """
window.usable = new Promise((done) => new MutationObserver((_, observer) => {
    const place = { chat: ".reply", board: ".card" }[location.hash.split("/")[2]] ?? "textarea";
    if (![place, ".conversations .row"].every((each) => document.querySelector(each))) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now())));
}).observe(document, { childList: true, subtree: true }));
"""
# Scrolls back until so many more messages and replies have been drawn.
_SCROLL = """(wanted) => new Promise((done) => {
    const log = document.querySelector("[role=log]");
    new MutationObserver((changes, observer) => {
        const added = changes.flatMap((change) => [...change.addedNodes]);
        wanted -= added.filter((node) => node.matches?.(".message, .reply")).length;
        if (wanted > 0) return requestAnimationFrame(() => log.scrollTo(0, 0));
        observer.disconnect();
        done();
    }).observe(log.querySelector(".entries"), { childList: true });
    log.scrollTo(0, 0);
})"""


def report(options, folder, model):
    with Machine(folder / "machine") as machine, chromium() as browser:
        furnish(machine, options.cache)
        machine.connect(model)
        with opened(browser, "about:blank") as page:
            page.add_init_script(_USABLE)
            page.goto(link := serve(machine))
            rows = [
                ("The first visit, with nothing cached", page.evaluate("usable"), "ms", "500 ms")
            ]

            def visit(place):
                page.goto("about:blank")
                page.goto(f"{link.partition('?')[0]}#/local/{place}")
                return page.evaluate("usable")

            for label, place in [
                ("A later visit, to a new conversation", "new"),
                ("To the board of 10,000 tasks", "board"),
                ("To a conversation of 100,000 events", f"chat/{LONG}"),
            ]:
                took = statistics.median(visit(place) for _ in range(options.runs))
                rows.append((label, took, "ms", "500 ms"))
            return single_table([*rows, *_memory(page)])


def _memory(page):
    tools = page.context.new_cdp_session(page)

    def after(messages):
        page.evaluate(_SCROLL, messages)
        tools.send("HeapProfiler.collectGarbage")
        heap = tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6
        return heap, tools.send("Memory.getDOMCounters")["nodes"]

    early = MESSAGES // 10
    (heap, nodes), (late_heap, late_nodes) = after(early), after(MESSAGES - early)
    return [
        (f"The script heap, after scrolling through {early:,} messages", heap, "MB"),
        (f"After {MESSAGES:,}, against that", late_heap / heap, "×", "1.2×"),
        (f"DOM nodes after {MESSAGES:,}, against {early:,}", late_nodes / nodes, "×", "1.2×"),
    ]
