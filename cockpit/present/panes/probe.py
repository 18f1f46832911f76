"""The Probe pane: the tally, what it shows and what it cannot."""

from rich.text import Text

from cockpit.analysis.loss import percentiles
from cockpit.model.probing import Counts, Outcome, Tally
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import clock
from cockpit.present.layout import (
    BAD,
    FAINT,
    GOOD,
    WARN,
    block,
    header,
    heading,
    line,
    notes,
    short,
    table,
    wrapped,
)
from cockpit.present.panes.view import FOR_EVER, Frame, View, gaps, series
from cockpit.present.words.loss import (
    CAVEAT,
    burst_text,
    failures_text,
    loss_text,
    round_label,
    vantage_label,
    vantage_text,
)
from cockpit.present.words.stopwatch import node_loss_texts


def probe_view(snapshot: Snapshot, frame: Frame) -> View:
    tally = snapshot.traffic.tally
    if tally is None:
        text = "p starts the prober. Until then, nothing here says whether requests are lost."
        if frame.brief:
            text = "To count lost requests: cockpit probe"
        if "services" in snapshot.sources.loaded and not snapshot.objects.services:
            text = "No Service selects these Pods. Name a URL with --probe."
        lines = gaps(snapshot, ["services", "endpoints"], frame.width) + wrapped(text, frame.width, FAINT)
        return View("off", lines, figure="-", caption="prober off", keeps=FOR_EVER)
    plain, where = tally.plain, tally.vantage
    answer = f"{plain.lost:,} lost of {plain.requests:,}" + (
        ", off" if tally.stopped else f", {tally.rate:g}/s"
    )
    lines = tally_lines(tally, frame)
    if (
        snapshot.traffic.node_tests
        and (test := snapshot.traffic.node_tests[-1]).plain.requests
        and frame.now - (test.back or frame.now) < 120
    ):
        brief = (
            f"node: expected {test.expected_loss:.0%}, measured {test.plain.lost / test.plain.requests:.0%}"
        )
        lines.insert(2, Text("; ".join(node_loss_texts(test)[:2]) if frame.width >= 90 else brief, WARN))
    return View(
        answer,
        lines,
        BAD if tally.bursts and frame.now - tally.bursts[-1].end < 10 else "",
        vantage_label(where, frame.width),
        figure=str(plain.lost),
        caption=f"lost of {plain.requests:,} requests\n{failures_text(plain) or loss_text(plain)}",
    )


def tally_lines(tally: Tally, frame: Frame) -> list[Text]:
    plain, width = tally.plain, frame.width
    lines = notes([tally.problem] if tally.problem else [], width, BAD)
    lines.append(line(("loss ", FAINT), (loss_text(plain), f"bold {BAD if plain.lost else GOOD}")))
    outcomes = line((f"ok {plain.outcomes.get(Outcome.OK, 0):,}", GOOD))
    for outcome, number in sorted(plain.outcomes.items(), key=lambda item: -item[1]):
        if outcome != Outcome.OK:
            outcomes.append(f"  {outcome} {number:,}", BAD)
    latency = "  ".join(f"{name} {value:g}" for name, value in percentiles(tally.latencies).items())
    if latency and len(outcomes) + len(latency) + 6 <= width:
        outcomes.append(f"   {latency} ms", FAINT)
    lines += wrapped(outcomes, width) if frame.full else [outcomes]
    faults = [f"{number:,} not counted: the prober {why}" for why, number in tally.faults.items()]
    lines += notes(faults, width) if frame.roomy else [Text(f"! {text}", WARN) for text in faults[:1]]
    if not tally.vantage.sees_routing and not frame.full:
        lines.append(Text("! blind to routing delay", WARN))
    lines += _strips(tally, frame)
    if tally.retrying.requests:
        lines.append(line(("with retries ", FAINT), loss_text(tally.retrying)))
    if len(tally.rounds) > 1 and frame.roomy:
        lines += _rounds(tally, None if frame.full else max(1, frame.height - len(lines) - 2), width)
    if frame.full:
        bursts = [f"{clock(burst.start)} {burst_text(burst)}" for burst in tally.bursts[-20:]]
        lines += (heading("Bursts of failures") + notes(bursts, width, "", "  ")) if bursts else []
        limits = [vantage_text(tally.vantage), CAVEAT]
        lines += heading("What this does not prove") + notes(limits, width, FAINT, "  ")
    elif frame.roomy and len(tally.rounds) == 1:
        lines += [Text(), *wrapped(tally.vantage.proves, width, FAINT)]
    return lines


def _strips(tally: Tally, frame: Frame) -> list[Text]:
    """A column for each second: the replies of each version, and a cross where any request was lost."""
    versions = list(tally.plain.versions.items())
    totals = [
        (f"{short(name, 16)} {number:,}", series(index + 1)) for index, (name, number) in enumerate(versions)
    ]
    label = max([6, *(len(text) + 2 for text, _ in totals)]) // 4 * 4 + 4 if frame.roomy else 0
    last = int(tally.stopped or frame.now) - 1
    shown = min(frame.width - label, 300, last - int(tally.started) + 1 if frame.brief else 300)
    seconds = [tally.seconds.get(last - age, Counts()) for age in range(shown - 1, -1, -1)]
    losses = line((f"{'each s':<{label}}" if label else "", FAINT))
    for counts in seconds:
        losses.append(
            *(("×", f"bold {BAD}") if counts.lost else ("·", GOOD) if counts.requests else (" ", ""))
        )
    if not frame.roomy:
        counted = [Text(f"{short(name, 16)} ×{n:,}", series(i + 1)) for i, (name, n) in enumerate(versions)]
        return [Text("  ").join(counted[-3:]), losses]
    rows = [
        line(
            (f"{text:<{label}}", style),
            ("".join(_bar(counts, name, tally.rate) for counts in seconds), style),
        )
        for (name, _), (text, style) in zip(versions, totals, strict=True)
    ]
    return [*(rows if frame.full else rows[-3:]), losses]


def _bar(counts: Counts, version: str, rate: float) -> str:
    replies = counts.versions.get(version, 0)
    return block(min(7, max(1, replies / max(rate, 1) * 7))) if replies else " "


def _rounds(tally: Tally, most: int | None, width: int) -> list[Text]:
    baseline, *others = tally.rounds
    retried = bool(tally.retrying.requests)
    rows: list[list[str | Text]] = [
        [
            short(round_label(item), max(16, width - 56))
            + (" …" if item.end is None and item is not baseline else ""),
            Text(loss_text(item.plain), BAD if item.plain.lost else ""),
            loss_text(item.retrying) if retried else "",
            Text(failures_text(item.plain), FAINT),
        ]
        for item in [baseline, *(others[-most:] if most else others)]
    ]
    return table([header("round", "lost (95% interval)", "with retries" if retried else "", ""), *rows])
