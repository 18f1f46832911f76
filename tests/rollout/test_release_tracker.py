"""Which changes belong to a release that another tool makes."""

from dataclasses import replace

import pytest

from cockpit.analysis.release import ReleaseTracker, agent_of
from cockpit.model.pod import Owner
from cockpit.model.workload import Template, Workload, Writer

WEB, API, OTHER = (
    Workload("Deployment", name, uid=name, template=Template(digest="old"), generation=1, managers=("Helm",))
    for name in ("web", "api", "other")
)
UPGRADE = "helm upgrade shop ./chart 2>&1"


def changed(workload, writer, digest="new"):
    generation = workload.generation + 1
    writers = (*workload.template_writers, Writer(writer, generation))
    return replace(
        workload, template=Template(digest=digest), generation=generation, template_writers=writers
    )


def tracker_of(command):
    return ReleaseTracker([WEB, API, OTHER], {WEB.ref: "shop", API.ref: "shop", OTHER.ref: "blog"}, command)


@pytest.mark.parametrize(
    ("command", "workload", "writer", "is_own"),
    [
        (UPGRADE, WEB, "helm", True),
        (UPGRADE, WEB, "kubectl-set", False),
        (UPGRADE, OTHER, "helm", False),
        ('/usr/bin/helm upgrade "$NAME" ./chart', OTHER, "helm", True),
        ("kubectl apply -f . && sleep 5", WEB, "kubectl-client-side-apply", True),
        ("kubectl apply --server-side -f .", WEB, "kubectl", True),
        ("kubectl apply -f . --field-manager=ci", WEB, "ci", True),
        ("kubectl apply -f .", WEB, "kubectl-edit", False),
        ("./deploy.sh && kubectl rollout status deploy/web", WEB, "helm", True),
    ],
)
def test_a_change_while_the_command_runs_is_its_own_if_it_may_have_written_it(
    command, workload, writer, is_own
):
    tracker = tracker_of(command)
    tracker.see(changed(workload, writer))
    assert (workload.ref in tracker.own, workload.ref in tracker.others) == (is_own, not is_own)


def test_a_change_after_the_command_is_someone_elses_and_may_forbid_the_undo_command():
    tracker = tracker_of(UPGRADE)
    tracker.see(changed(WEB, "helm"))
    tracker.command_ended(awaits_a_release=False)
    tracker.see(changed(OTHER, "helm"))
    assert (list(tracker.own), tracker.within_reach_of_a_command()) == ([WEB.ref], {})
    tracker.see(changed(API, "kubectl-edit"))
    assert (tracker.later, tracker.within_reach_of_a_command()) == ({}, {API.ref: "kubectl-edit"})


def test_a_second_change_is_a_later_one_even_by_the_same_tool():
    tracker, released = tracker_of(UPGRADE), changed(WEB, "helm")
    tracker.see(released)
    tracker.see(replace(released, generation=3, replicas=5))
    tracker.see(WEB)  # The watch is behind a list that was read.
    assert not tracker.later and tracker.stands(WEB.ref)
    tracker.see(mended := changed(replace(released, generation=3), "helm", "mended"))
    assert (tracker.later, tracker.is_back(WEB.ref)) == ({WEB.ref: "helm"}, False)
    tracker.see(changed(mended, "helm", "old"))
    assert tracker.is_back(WEB.ref)


def test_an_undo_would_also_overwrite_a_change_that_came_just_before_the_release():
    tracker = tracker_of(UPGRADE)
    tracker.see(theirs := changed(WEB, "kubectl-edit", "theirs"))
    tracker.see(changed(theirs, "helm"))
    assert tracker.later == {WEB.ref: "kubectl-edit"}


def test_with_no_command_the_first_writer_makes_the_release():
    tracker = tracker_of("")
    tracker.see(OTHER, deleted=True)
    tracker.see(changed(WEB, "argocd-controller"))
    tracker.see(changed(API, "kubectl-edit"))
    tracker.see(created := changed(replace(WEB, name="mail", uid="mail"), "argocd-controller"))
    assert (list(tracker.own), list(tracker.others)) == ([WEB.ref, created.ref], [OTHER.ref, API.ref])


def test_only_a_workload_that_was_there_before_and_after_can_be_put_back():
    tracker, created = tracker_of(UPGRADE), changed(replace(WEB, name="mail", uid="mail"), "helm")
    tracker.see_all([changed(WEB, "helm"), OTHER, created])
    assert {ref.name: each.can_be_put_back for ref, each in tracker.own.items()} == {
        "web": True,
        "api": False,
        "mail": False,
    }
    tracker.see(changed(replace(API, uid="again"), "helm"))
    assert tracker.own[API.ref].can_be_put_back and not tracker.later


def test_who_would_write_over_an_undo():
    flux, owned = replace(WEB, managers=("Flux", "Helm")), replace(WEB, owner=Owner("Shop", "main"))
    assert [agent_of(each) for each in (WEB, flux, owned)] == ["", "Flux", "the operator of Shop main"]
