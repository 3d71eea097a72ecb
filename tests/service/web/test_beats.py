"""The beat, the label, the sends and the controls on the page, in Chromium."""

from playwright.async_api import expect

from streamseg.config.controls import Controls
from streamseg.config.sends import Send
from streamseg.service.streams.orders import Order
from streamseg.service.web.sends import SendLights

from ...playing import beat_event
from ...rig import NOTE, eventually, osc_receiver, service
from .looking import button, drawn, opened, shows

BAR_LINE = [0x4A, 0x56, 0x6E]


async def test_every_page_shows_the_beat_the_countdown_the_label_and_the_sends(page):
    async with osc_receiver() as desk:
        to_desk = {"osc": str(desk.port), "address": "/<b>go</b>"}
        sends = (Send(on="label", when="label = B", **to_desk), Send(on="section", **to_desk))
        async with service(model="never", send=sends, idle_after=60) as s:
            piano = s.hub.stream("piano")
            piano.offer(NOTE)
            await opened(page, s)
            await page.evaluate(
                "window.lit = []; const animate = Element.prototype.animate;"
                "Element.prototype.animate = function (...how) {"
                "  lit.push(this.parentElement.firstChild.nextSibling.textContent);"
                "  return animate.apply(this, how); }; null"
            )
            now = {"decided_at": piano.time(), "stream": "piano"}
            slow = beat_event(6, 10, metre=3, phrase_in=3, **now)
            s.hub.publish(slow)
            s.hub.publish({"event_type": "label", "id": None, "label": "B", **now})
            late = await opened(await page.context.new_page(), s)
            for tab in (page, late):
                await shows(tab, bar="3.1", tempo="6", countdown="3", label="B", sends="/<b>go</b>")
                await expect(tab.locator("#sends output")).to_have_text(["1", "0"])
                await expect(tab.locator("#dots i")).to_have_count(3)
            assert await page.evaluate("lit") == ["label, when label = B"]
            await drawn(late, BAR_LINE)
            await button(late, "Stage view").click()
            await expect(late.locator("#countdown")).to_be_in_viewport(ratio=1)
            assert (await late.locator("#countdown").bounding_box())["height"] > 80
            piano.obey(Order("reset"))
            await shows(page, tempo="\N{EN DASH}", countdown="\N{EN DASH}")
            await expect(page.locator("#label")).to_be_empty()


async def test_the_page_taps_and_sets_snap_a_grain_in_bars_and_the_sections_controls(page):
    async with service(grain="4 bars") as s:
        options = s.hub.stream("piano").segmenter.options
        await opened(page, s)
        await shows(page, **{"grain-value": "about 4 bars"})
        await page.get_by_label("Grain").fill("8")
        await page.get_by_label("Snap to").select_option("bar")
        await page.get_by_text("Intervals and sections").click()
        await page.locator("#section_sensitivity").fill("0")
        await page.locator("#section_min_interval").fill("30")
        sections = {"section_sensitivity": 0, "section_min_interval": 30}
        await eventually(
            lambda: options.controls == Controls(grain="8 bars", snap="bar", **sections)
        )
        await page.locator("#grain-unit").select_option("s")
        await page.locator("#section_sensitivity").fill("-0.05")
        await page.get_by_label("Snap to").select_option("")
        await eventually(lambda: options.controls == Controls(grain=8, section_min_interval=30))
        await shows(page, **{"grain-value": "about 8 s", "section_sensitivity-value": "as phrases"})
        await button(page, "Tap").click()
        await button(page, "Tap").press("Enter")
        await button(page, "Hold").click()
        await shows(page, state="Held")
        assert s.hub.counts["command"] == 3


def test_a_read_only_page_is_not_shown_a_sends_address_or_topic():
    lights = SendLights([Send(osc="9000", address="/secret/go"), Send(topic="secret/lamp")])
    assert str(lights.listed(may_change=True)).count("secret") == 2
    assert "secret" not in str(lights.listed(may_change=False))
