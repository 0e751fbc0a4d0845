"""What a user does on the page."""

import time

from playwright.sync_api import expect

WINDOW = {"width": 1280, "height": 720}
PATIENCE = 900  # seconds; a choice of model may have to compile its rules, on a busy machine
expect.set_options(timeout=PATIENCE * 1000)
# The middle of a solidly painted spot on the people's canvas, clear of the tools in its corners.
A_DOT = """canvas => {
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  for (let at = width * 150; at < data.length / 4; at++)
    if (data[4 * at + 3] > 200) return { x: at % width, y: Math.floor(at / width) };
}"""
_SHOWS = """(canvas, colour) => {
  if (!canvas.width) return false;
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Uint32Array(data.buffer).includes(colour);
}"""


def shows(canvas, colour):
    """Whether any pixel has exactly a colour such as #ff6b5e."""
    return canvas.evaluate(_SHOWS, int.from_bytes(bytes.fromhex(colour[1:] + "ff"), "little"))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def unfold(page, section):
    page.locator("summary", has_text=section).click()


def choose(page, label, option):
    field(page, label).select_option(label=option)


def field(page, label):
    return page.get_by_label(label, exact=True)


def enter(page, label, text):
    field(page, label).fill(text)
    page.keyboard.press("Enter")


def chosen(page, label):
    return field(page, label).locator("option:checked")


def use_model(page, name):
    choose(page, "Model", name)
    expect(page.locator(".nameplate").last).to_contain_text(name)


def upload(page, **files):
    """Open the dialog if it is closed, and put files in the boxes with these labels."""
    if not page.get_by_role("dialog", name="Your data").is_visible():
        press(page, "Use your data…")
    for label, path in files.items():
        page.locator(f"input[type=file][aria-label={label}]").set_input_files(path)
        expect(page.locator(".working")).to_be_empty()


def apply(page):
    press(page, "Apply")
    expect(page.locator("dialog.data")).to_be_hidden()


def finish(page):
    press(page, "Finish")
    expect(page.locator(".extent")).to_contain_text("finished")


def download(page, label):
    with page.expect_download() as saving:
        press(page, label)
    return saving.value.path()


def picture(page, canvas):
    return page.locator(canvas).first.evaluate("canvas => canvas.toDataURL()")


def eventually(page, condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        page.wait_for_timeout(50)
    return result


def draw_area(page, first, last):
    """Corners are pixels from the middle of the first map."""
    press(page, "Close an area")
    frame = page.locator(".sketch").first.bounding_box()
    x, y = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2
    page.mouse.move(x + first[0], y + first[1])
    page.mouse.down()
    page.mouse.move(x + last[0], y + last[1], steps=3)
    page.mouse.up()
