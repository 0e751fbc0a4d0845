import pytest

from stsepr_mesa.app.wording import in_page_words


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (
            'stations needs kind = "camera", "payment" or "cellular".',
            "“Stations” needs “Kind of data” “Camera passages”, “Trips or taps” or “Phone towers”.",
        ),
        ('a.csv is read as kind = "payment".', "a.csv is read as “Trips or taps”."),
        ('If so, set kind = "vehicle".', "If so, set “Kind of data” to “GPS fixes”."),
        ("Save it as UTF-8 CSV, or set encoding.", "Save it as UTF-8 CSV, or set “Encoding”."),
        ("Set day_first to true or false.", "Set “Order of dates”."),
        (
            'Name it in the columns setting, such as columns = {uid = "its name"}.',
            "Name it under “Columns”.",
        ),
        ('closures with purpose = "shop" would do nothing.', "An intervention for shop would do nothing."),
        ('They are read as raw GPS fixes: kind = "vehicle".', "They are read as raw GPS fixes."),
        ("Days are borrowed. timing_from names another survey's profile.", "Days are borrowed."),
        # The user's own names stay as they are.
        ("timezone.csv has no 'set kind'. Its columns are 'timezone', 'tile_size'.", None),
    ],
)
def test_messages_name_the_pages_controls(message, words):
    assert in_page_words(message) == (words or message)
