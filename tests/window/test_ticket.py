"""What a window's report says, as text, as Markdown and as HTML."""

from dataclasses import replace

from cockpit.model.availability import Availability
from cockpit.model.probing import Counts
from cockpit.model.window import (
    Awaited,
    Crowded,
    Ending,
    GateState,
    Move,
    NodeStep,
    Phase,
    ServiceLoss,
    Stop,
    Versions,
    Window,
    WindowRules,
    Work,
)
from cockpit.present.report.files import ReportSubject, html, markdown
from cockpit.present.report.window import window_sections
from cockpit.present.window_report import report_lines
from tests.window.test_plan import WEB

SPREAD = "cockpit --kubeconfig /home/ops/a_long_folder/config --context prod maintain --rebalance"
HOLD = GateState(Awaited.GATE_COMMANDS, ("a",), 1, ("Gate command 1 exited with 1 for a.",), 9, ("DiskFull",))
STEP = NodeStep(
    "a",
    phase=Phase.DONE,
    planned_pods=1,
    moves=(Move("shop", "web-1", WEB, True),),
    gates=(HOLD,),
    began=10,
    emptied=14,
    work_began=15,
    work_ended=25,
    ended=30,
    rebooted=True,
    versions_before=Versions("6.1", "v1.34.3"),
    versions_after=Versions("6.2", "v1.34.3"),
)


def night(step=STEP, **fields):
    given = {"ending": Ending.DONE, "ended": step.ended, "owners": ("ops@one", "sre@two"), **fields}
    return Window("id", "prod", 0, (step,), Work.COMMAND, rules=WindowRules(), **given)


def tables(window):
    return {section.title: section.table[1:] for section in window_sections(window, 0)}


def test_the_ticket_has_who_the_versions_the_workloads_and_the_holds_and_no_empty_section():
    window = night(workloads=(Availability(WEB, 2, 1, 2),))
    assert tables(window) == {
        "Outcome": (),
        "Nodes": [["a", "done", "00:00:10", "5 s", "10 s", "5 s", "1"]],
        "Kernel and kubelet": [["a", "yes", "6.1 to 6.2", "v1.34.3, unchanged"]],
        "Workloads": [["Deployment shop/web", "2", "1", "0"]],
        "Holds": [["a", "00:00:01", "8 s", "Gate command 1 exited with 1 for a. It printed: DiskFull"]],
        "Requests lost": (),
    }
    assert "run by ops@one, then sre@two" in report_lines(window, 0, 80)[2].plain


def test_the_times_stay_true_across_a_resume():
    def times(stop, **fields):
        return tables(night(replace(STEP, **fields), stops=(stop,)))["Nodes"][0][3:6]

    assert times(Stop(18, 127), ended=132) == ["5 s", "10 s", "5 s"]
    second_try = {"work_began": 127, "work_ended": 137, "ended": 142}
    assert times(Stop(25, 127), **second_try) == ["4 s", "10 s", "5 s"]


def test_a_node_of_another_night_has_its_date():
    assert tables(night(replace(STEP, began=86_410)))["Nodes"][0][2] == "1970-01-02 00:00:10"


def test_the_advice_leads_with_one_command_that_can_be_copied():
    window = night(crowded=tuple(Crowded(replace(WEB, name=name), "a", 2, SPREAD) for name in ("web", "api")))
    lines = [line.plain for line in report_lines(window, 0, 60)]
    assert lines[lines.index("To spread the Pods again") + 1] == f"  {SPREAD}"
    text = markdown(ReportSubject((), window))
    assert text.count(f"\n\n    {SPREAD}\n\n") == 1 and ".\n\n| Workload | Pods |\n" in text


def test_each_loss_names_the_nodes_that_were_out():
    loss = ServiceLoss(
        "shop/svc/web", Counts({"ok": 999, "refused": 6}), {"a, b": 2, "": 1}, lost_in_failover=3
    )
    (text,) = window_sections(night(losses=(loss,)), 0)[-1].sentences
    assert "2 while a and b were out, 1 while no node was out and 3 in a failover" in text


def test_outside_text_stays_text():
    odd = "<b>[x](y)</b> | ```"
    step = replace(
        STEP, last_lines=(odd,), gates=(replace(HOLD, output=(odd,)),), versions_after=Versions(odd)
    )
    subject = ReportSubject((), night(step, owners=(odd,)))
    assert "<b>" not in html(subject) and html(subject).count("&lt;b&gt;") == 4
    assert [line for line in markdown(subject).splitlines() if "<b>" in line or "[x]" in line] == [
        f"    {odd}"
    ]
