"""A canvas's short cuts give what Textual's own way does."""

import pytest
from rich.text import Text

from tests.widgets.gallery import PICTURES, showing


@pytest.mark.parametrize("light", [False, True])
async def test_a_line_that_is_sent_directly_looks_as_textual_would_draw_it(light):
    def cells(strip):
        return [(character, style) for text, style, _ in strip for character in text]

    async with showing(next(iter(PICTURES)), (80, 24), light) as user:
        header = user.app._header
        direct = header.rendered_with(
            Text.assemble(("live", "green"), (" lab ", "bold reverse cyan"), ("x", "dim"))
        )
        assert direct.text.startswith("live lab x")
        assert cells(direct) == cells(header.render_lines(header.outer_size.region)[0])
