"""Regenerates the README's picture: the real app on the lab, just after a load and in mid-rollout."""

import asyncio
import re
import sys
from pathlib import Path

from cockpit.lab.handle import LabOptions, start_lab
from tests.widgets.driver import cockpit_on


async def take(lab, file):
    async with cockpit_on(lab, (150, 46), probing=True) as user:
        await user.sees(r"cpu is \d+% of", r"\d{3} replies")
        await user.presses("L", then="requests a second")
        await user.presses("enter")
        await user.confirms()
        await user.sees("4/4 ready", r"[5-9]\d\d replies", timeout=90)
        await user.presses("L", then="Enter turns it off")
        await user.presses("enter", then="Holding at")
        await user.presses("i", then="Set the image")
        await user.types("demo:1.6.1")
        await user.presses("enter")
        await user.confirms()
        await user.sees("available, but [12] old Pods? (is|are) still serving")
        picture = user.app.export_screenshot(title="cockpit lab")
    picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
    file.write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL), encoding="utf-8")


if __name__ == "__main__":
    with start_lab(LabOptions(fast=True)) as running:
        asyncio.run(take(running, Path(sys.argv[1])))
