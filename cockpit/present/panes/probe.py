"""Draws the Probe pane: the count of lost requests, what it proves and what it does not."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from cockpit.analysis.loss import percentiles
from cockpit.model.probing import Counts, Tally
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import clock, count
from cockpit.model.workload import Workload
from cockpit.present.layout import (
    BAD,
    FAINT,
    WARN,
    Column,
    fitted_table,
    heading,
    notes,
    short,
    wrapped,
)
from cockpit.present.panes.request_chart import chart_height, request_chart
from cockpit.present.panes.round_totals import client_totals, compared_rounds, node_test_taught, total_lines
from cockpit.present.panes.stopwatch import timed_node_test
from cockpit.present.panes.view import FOR_EVER, Frame, View, gaps
from cockpit.present.words.loss import (
    CAVEAT,
    burst_text,
    failures_text,
    interval_text,
    loss_answer,
    loss_text,
    lost_requests_text,
    round_label,
    totals_answer,
    vantage_label,
    vantage_text,
)
from cockpit.present.words.sentences import capital
from cockpit.present.words.stopwatch import node_loss_answer, node_loss_texts

_TALLER_CHART = 6
_ROUNDS = 3  # the latest, for which it asks room


def probe_view(snapshot: Snapshot, frame: Frame) -> View:
    tally = snapshot.traffic.tally
    if tally is None:
        return _off(snapshot, frame)
    if not frame.full and (totals := compared_rounds(snapshot)):
        return _totals_view(totals_answer(totals), totals, tally, frame)
    if not frame.full and (taught := node_test_taught(snapshot, frame.now)):
        return _totals_view(node_loss_answer(taught), client_totals(taught), tally, frame)
    news = []
    if (test := timed_node_test(snapshot, frame.now)) and test.plain.requests:
        news = notes([capital("; ".join(node_loss_texts(test)[:2])) + "."], frame.width, WARN, "")
    if snapshot.probes_another:
        move = "" if tally.stopped else " To probe this one instead, press p twice."
        news += notes([f"These requests go to {tally.workload}, not to this workload.{move}"], frame.width)
    lines, wants = _body(tally, frame, news, snapshot.objects.revisions)
    losing = bool(tally.bursts) and frame.now - tally.bursts[-1].end < 10
    return View(
        f"{tally.workload}: {loss_answer(tally)}" if snapshot.probes_another else loss_answer(tally),
        lines,
        BAD if losing else WARN if tally.problem else "",
        vantage_label(tally.vantage, frame.width - 2),
        wants=wants,
        more=_TALLER_CHART,
    )


def _totals_view(answer: str, totals: Mapping[str, Counts], tally: Tally, frame: Frame) -> View:
    lines, footnote = (
        total_lines(totals, frame.width, frame.height),
        vantage_label(tally.vantage, frame.width - 2),
    )
    return View(answer, lines, "", footnote, wants=3 * len(totals), more=2 * len(totals))


def _off(snapshot: Snapshot, frame: Frame) -> View:
    answer = "Off, so nothing counts lost requests. Press p to start it"
    if frame.brief:
        answer = "Off. To count lost requests, run cockpit probe"
    if "services" in snapshot.sources.loaded and not snapshot.objects.services:
        answer = "Off. No Service selects these Pods; name a URL with --probe"
    return View(answer, gaps(snapshot, ["services", "endpoints"], frame.width), keeps=FOR_EVER)


def tally_lines(tally: Tally, frame: Frame) -> list[Text]:
    return [Text(lost_requests_text(tally.plain), "bold"), *_body(tally, frame, [], ())[0]]


def _body(
    tally: Tally, frame: Frame, news: list[Text], revisions: Sequence[Workload]
) -> tuple[list[Text], int]:
    """Gives the pane's lines, and how many lines it would like. The chart takes the room that is left."""
    plain, width = tally.plain, frame.width
    warnings = notes([tally.problem] if tally.problem else [], width, BAD)
    warnings += notes(
        (
            f"{count(number, 'request')} not counted: the prober {why}."
            for why, number in tally.faults.items()
        ),
        width,
    )
    if not tally.vantage.sees_routing and not frame.full:
        warnings += notes(["This way of probing misses requests that are lost to slow routing."], width)
    figures = wrapped(f"Failures: {failures_text(plain)}.", width, BAD) if plain.lost else []
    figures += wrapped(interval_text(plain), width) if plain.requests else []
    if tally.retrying.requests:
        figures += wrapped(f"A client that retries lost {loss_text(tally.retrying)}.", width)
    if times := percentiles(tally.latencies):
        text = f"Reply time: median {times['p50']:g} ms, p95 {times['p95']:g} ms, p99 {times['p99']:g} ms."
        figures += wrapped(text, width, FAINT)
    rounds = _rounds(tally, None if frame.full else _ROUNDS, width) if len(tally.rounds) > 1 else []
    text_lines = len(warnings + news + figures + rounds)
    wants = text_lines + chart_height(tally)
    if frame.full:
        chart = request_chart(tally, frame, 0 if frame.brief else frame.height // 3, revisions)
        return [
            *warnings,
            *news,
            *figures,
            Text(),
            *chart,
            *([Text()] if rounds else []),
            *rounds,
            *_limits(tally, width),
        ], wants
    if wants > frame.height:
        text_lines, rounds = text_lines - len(rounds), []
    chart = request_chart(tally, frame, frame.height - text_lines, revisions)
    lines = [*warnings, *chart, *news, *figures, *rounds]
    proves = wrapped(tally.vantage.proves, width, FAINT)
    return lines + (proves if len(lines) + len(proves) <= frame.height else []), wants


def _limits(tally: Tally, width: int) -> list[Text]:
    bursts = [f"{clock(burst.start)} {burst_text(burst)}" for burst in tally.bursts[-20:]]
    lines = (heading("Bursts of failures") + notes(bursts, width, "", "  ")) if bursts else []
    limits = [vantage_text(tally.vantage), CAVEAT]
    return lines + heading("What this does not prove") + notes(limits, width, FAINT, "  ")


def _rounds(tally: Tally, most: int | None, width: int) -> list[Text]:
    baseline, *others = tally.rounds
    rounds = [baseline, *(others[-most:] if most else others)]
    labels = [
        short(round_label(item), max(24, width - 60))
        + (" …" if item.end is None and item is not baseline else "")
        for item in rounds
    ]
    told = loss_text if width >= 72 else lambda counts: f"{counts.lost:,} of {counts.requests:,}"
    columns = [
        Column("round", [Text(label) for label in labels]),
        Column("requests lost", [Text(told(item.plain), BAD if item.plain.lost else "") for item in rounds]),
        Column(
            "with retries",
            [Text(told(item.retrying) if tally.retrying.requests else "") for item in rounds],
            goes=1,
        ),
        Column("failures", [Text(failures_text(item.plain), FAINT) for item in rounds], goes=2),
    ]
    return fitted_table(columns, width)
