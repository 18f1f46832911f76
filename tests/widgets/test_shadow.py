from rich.console import Console
from rich.segment import Segment
from textual._compositor import LayoutUpdate
from textual.geometry import Region
from textual.strip import Strip

from widgets.shadow import Shadow


def test_nothing_is_sent_beyond_the_terminals_last_column():
    update = LayoutUpdate([[Strip([Segment("abcdef")]), Strip([Segment("gh")])]], Region(0, 0, 8, 1))
    assert Shadow().changes(update, 4).render_segments(Console()) == "\x1b[1;1Habcd"
