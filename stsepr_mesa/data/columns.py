"""What people call their columns, and which row of a file holds those names."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

# Our name, then the usual ones as `plain` spells them. Where a file has several, the earliest wins.
_USUAL = {
    "uid": "uid userid user personid person individualid individual agentid agent subscriberid deviceid "
    "device vehicleid vehicle cabid cab taxiid taxi cardid card username id",
    "datetime": "datetime localdatetime datetimelocal localtimestamp timestamp checkintime trackedat "
    "startedat starttime recordedat createdat utcdatetime datetimeutc utctimestamp timestamputc utctime "
    "timeutc unixtime unixtimestamp timestampms epoch ts",
    "date": "date localdate utcdate dateutc day",
    "time": "time localtime timeofday utctime timeutc t",
    "lat": "lat latitude homelat homelatitude locationlat y",
    "lng": "lng lon long longitude homelng homelon homelongitude locationlong x",
    "leaving_datetime": "leavingdatetime",
    "tile": "tile tileid",
    "action": "action",
    "relevance": "relevance",
    "geometry": "geometry wkt geom",
    "place": "tile tileid id locationid placeid stationid zoneid geoid name location place station zone",
    "home": "tile tileid hometile home locationid location placeid place",
    "source": "source src from user1 userid1 uid1 id1 node1 person1 usera persona userid user uid u",
    "target": "target dst to user2 userid2 uid2 id2 node2 person2 userb personb friendid friend v",
    "kind": "kind tiekind relationship relation",
    "venue": "venueid locationid venue location placeid poiid id",
    "offset": "timezoneoffset timezone utcoffset tzoffset offset",
}
USUAL_NAMES = {ours: usual.split() for ours, usual in _USUAL.items()}
HEAD_ROWS = 200


def plain(name: object) -> str:
    """`User ID`, `user_id` and `userId` are one name, as are `Latitude (deg)` and `latitude`."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def spellings(name: object) -> set[str]:
    return {plain(name), plain(re.sub(r"\(.*\)|\[.*\]", "", str(name)))}


def find_header(head: Sequence[Sequence[str]], known: Collection[str]) -> int | None:
    """The first row with two known names, unless they look like the cells around them (`user1`, `user2`)."""
    rows = [tuple(re.sub(r"\d+", "0", cell) for cell in row if cell) for row in head]
    for number, row in enumerate(head):
        if sum(not spellings(cell).isdisjoint(known) for cell in row) < 2:
            continue
        elsewhere = {cell for other, cells in zip(head, rows, strict=True) if other != row for cell in cells}
        if sum(cell in elsewhere for cell in rows[number]) * 2 < len(rows[number]):
            return number
    return None


def first_full_row(head: Sequence[Sequence[str]]) -> int:
    """Where a table without known names starts. Titles have fewer cells than its rows, comments a `#`."""
    filled = [0 if not row or re.match(r"[#%]+(\s|$)", row[0]) else sum(map(bool, row)) for row in head]
    counts = Counter(count for count in filled if count)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    return next((number for number, count in enumerate(filled) if count > usual / 2), len(head))
