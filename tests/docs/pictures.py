"""Draws the tutorials' pictures and the README's, from the real app on the lab."""

import asyncio

from cockpit.lab.handle import LabOptions, start_lab
from tests.docs.tutorial import FOLDER, follow_all, save_picture
from tests.widgets.driver import cockpit_on


async def draw_the_readmes(lab):
    """It shows the moment just after a load, in mid-rollout."""
    async with cockpit_on(lab, (150, 46), probing=True) as user:
        await user.sees(r"cpu is \d+% of", r"\d{3} replies")
        await user.presses("L", then="requests a second")
        await user.presses("enter")
        await user.confirms()
        await user.sees(r"([4-6])/\1 ready", r"([5-9]|\d,\d)\d\d replies")
        await user.presses("L", then="Enter turns it off")
        await user.presses("enter", then="Holding at")
        await user.presses("i", then="Set the image")
        await user.types("demo:1.6.1")
        await user.presses("enter")
        await user.confirms()
        await user.sees("available, but [12] old Pods? (is|are) still serving")
        save_picture(user.app, FOLDER.parent / "cockpit.svg")


if __name__ == "__main__":
    asyncio.run(follow_all(draw=True))
    with start_lab(LabOptions(fast=True)) as running:
        asyncio.run(draw_the_readmes(running))
