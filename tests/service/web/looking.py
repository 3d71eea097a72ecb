"""Opening the page in Chromium, and seeing what it shows."""

import asyncio

from playwright.async_api import expect

from ...rig import PATIENCE

expect.set_options(timeout=1000 * PATIENCE)
MARK, RETRACTED = [0x5F, 0xE0, 0xA0], [0xFF, 0x7B, 0x72]
COLOURED = """(colour) => {
  const roll = document.getElementById("roll");
  const { data } = roll.getContext("2d").getImageData(0, 0, roll.width, roll.height);
  for (let n = 0; n < data.length; n += 4) {
    if (data[n] == colour[0] && data[n + 1] == colour[1] && data[n + 2] == colour[2]) return true;
  }
  return false;
}"""
COUNT_TONES = (
    "window.tones = 0; const start = OscillatorNode.prototype.start;"
    "OscillatorNode.prototype.start = function (at) { tones++; start.call(this, at); };"
)


async def opened(page, s, ending="", link="Connected"):
    await page.goto(f"{s.url.replace('ws', 'http')}/{ending}")
    await expect(page.locator("#link")).to_have_text(link)
    await expect(page.locator("#state")).not_to_have_text("Offline")
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def shows(page, **texts):
    for name, text in texts.items():
        await expect(page.locator(f"#{name}")).to_contain_text(text)


async def comes_true(check):
    async with asyncio.timeout(PATIENCE):
        while not await check():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def drawn(page, colour):
    await comes_true(lambda: page.evaluate(COLOURED, colour))


async def items(page):
    """What the roll is drawn from."""
    return await page.evaluate("async () => (await import('./main.js')).score.items")


async def keys_down_become(page, pitches):
    async def check():
        notes = (await items(page))["notes"]
        return notes and [note["pitch"] for note in notes if note["end"] is None] == pitches

    await comes_true(check)
