"""What people call their columns."""

import re
from collections.abc import Collection, Iterable

from stsepr_mesa.core.messages import InputError

# Our name, then the usual ones as `plain` spells them. Where a file has several, the earliest wins.
_USUAL = {
    "uid": "uid userid user personid person individualid individual agentid agent subscriberid deviceid "
    "device vehicleid vehicle cabid cab taxiid taxi cardid card username id "
    "customerid customer clientid memberid riderid passengerid participantid participant respondentid "
    "subjectid driverid imei imsi msisdn mmsi individuallocalidentifier",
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
    "geometry": "geometry wkt geom thegeom wkbgeometry wkb",
    "place": "tile tileid id locationid placeid stationid zoneid geoid name location place station zone",
    "home": "tile tileid hometile home locationid location placeid place",
    "source": "source src from user1 userid1 uid1 id1 node1 person1 usera persona userid user uid u",
    "target": "target dst to user2 userid2 uid2 id2 node2 person2 userb personb friendid friend v",
    "kind": "kind tiekind relationship relation",
    "venue": "venueid locationid venue location placeid poiid id",
    "zone": "zone zoneid zona taz tazid zonenumber zoneno zonecode geoid tract tractid id",
    "household": "household householdid hhid hh houseid hid hhno hhnumber householdnumber hogar idhogar "
    "hogarid menage haushalt domicilio",
    "age": "age ageyears edad idade alter eta leeftijd rage ageband agegroup agerange agecategory agecat",
    "purpose": "purpose destinationpurpose destpurpose dpurpose dpurp topurpose trippurpose purp whyto "
    "destinationactivity destactivity proposito motivo motivoviaje motivodelviaje motif zweck motief "
    "activity activitytype actividad reason",
    "mode": "mode mainmode tripmode travelmode transportmode primarymode modeoftransport trptrans modo "
    "modoprincipal mododetransporte medio mediodetransporte transporte verkehrsmittel mezzo transport",
    "offset": "timezoneoffset timezone utcoffset tzoffset offset",
}
USUAL_NAMES = {ours: usual.split() for ours, usual in _USUAL.items()}


def check_keys(setting: str, chosen: Iterable[str], keys: Collection[str]) -> None:
    """Refuse a setting such as `columns` that names a column for an unknown use."""
    if unknown := sorted(set(chosen) - set(keys)):
        raise InputError(f"{setting} has the key {unknown[0]!r}; its keys can be {', '.join(keys)}.")


def plain(name: object) -> str:
    """`User ID`, `user_id` and `userId` are one name, as are `Latitude (deg)` and `latitude`."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def spellings(name: object) -> set[str]:
    """A name's plain forms, with and without a unit in brackets."""
    return {plain(name), plain(re.sub(r"\(.*\)|\[.*\]", "", str(name)))}
