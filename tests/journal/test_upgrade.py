from pathlib import Path

from cockpit.journal import events
from cockpit.journal.codec import decoder
from cockpit.journal.recording import read_recording
from cockpit.model.action import Action, Verb

WRITES = Path(__file__).parents[1] / "fixtures" / "recording-format-1-writes.jsonl.gz"


def test_every_write_of_a_released_recording_gets_its_action():
    actions = [
        event.action for _, event in read_recording(WRITES).events if isinstance(event, events.WriteBegan)
    ]
    assert actions[2:4] == [
        Action(Verb.SCALE, 3, "before the restart"),
        Action(Verb.RESTART, None, "drain: not one"),
    ]
    assert {action.verb for action in actions} == set(Verb) - {
        Verb.RESTORE,
        Verb.OTHER,
        Verb.PROBE,
        Verb.PAUSE,
        Verb.RESUME,
    }


def test_a_verb_of_a_later_release_does_not_damage_a_recording():
    raw = {"is": "WriteBegan", "label": "fly", "command": "", "action": {"verb": "fly"}}
    assert decoder(events.Event)(raw).action.verb is Verb.OTHER
