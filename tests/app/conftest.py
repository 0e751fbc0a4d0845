import pytest


@pytest.fixture
def own_files(tmp_path):
    """Records and friendships of a few commuters. One id is markup, and one is a formula."""
    uids = ["<img src=x onerror=document.title='hacked'>", "=1+1", "007", "7", "NA", "Zoë"]
    rows = [
        f"{uid},2024-03-{day:02} {hour:02}:00,{48.85 + 0.004 * place:.4f},{2.35 + 0.005 * (person % 3):.4f}"
        for person, uid in enumerate(uids)
        for day in range(4, 11)
        for hour, place in ((0, person), (7, person), (9, 6 + person % 2), (13, 8 + day % 3), (19, person))
    ]
    records, friends = tmp_path / "my visits.csv", tmp_path / "friends.csv"
    records.write_text("\n".join(["uid,datetime,lat,lng", *rows]), encoding="utf-8")
    friends.write_text("\n".join(["source,target", *(f"{uids[0]},{uid}" for uid in uids[1:])]), "utf-8")
    return records, friends, uids
