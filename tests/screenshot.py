"""Regenerates the README's picture: the real app on the lab, under load and in mid-rollout."""

import asyncio
import re
import sys
from pathlib import Path

from cockpit.lab.handle import LabOptions, start_lab
from tests.widgets.driver import cockpit_on


async def take(lab, file):
    async with cockpit_on(lab, (140, 42), probing=True) as user:
        await user.sees(r"cpu \d+% / 50%", r"ok \d{3}")
        await user.presses("L", then="Requests a second")
        await user.presses("enter")
        await user.confirms()
        await user.sees("4/4 ready", r"ok [5-9]\d\d", timeout=90)
        await user.presses("i", then="Set the image")
        await user.types("demo:1.6.1")
        await user.presses("enter")
        await user.confirms()
        await user.sees("available, [12] old Pods? still serving")
        picture = user.app.export_screenshot(title="cockpit lab")
    picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
    file.write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL), encoding="utf-8")


if __name__ == "__main__":
    with start_lab(LabOptions(fast=True)) as running:
        asyncio.run(take(running, Path(sys.argv[1])))
