"""The four actions, from histories whose answers are worked out by hand."""

import pytest

from stsepr_mesa import Action
from tests.helpers import assert_follows, last_moves, line, moves, scripted

TOWN = line([0, 1, 2, 4, 5, 8], relevance=[5, 1, 8, 16, 50, 64])
EXPLORE, RETURN = Action.INDIVIDUAL_EXPLORATION, Action.INDIVIDUAL_RETURN


def test_individual_return_goes_by_own_visits_and_never_home():
    last = last_moves(TOWN, {"me": [0, 1, 2, 1, 3, 1, 2, 0, RETURN]})
    assert_follows(last["tile"], {1: 3, 2: 2, 3: 1}, unlike={1: 1, 2: 1, 3: 1})


def test_geosim_counts_the_start_as_a_visit_and_may_return_to_where_it_is():
    last = last_moves(TOWN, {"me": [0, 1, 2, 1, RETURN]}, "geosim")
    assert_follows(last["tile"], {0: 1, 1: 2, 2: 1}, unlike={0: 2, 1: 2, 2: 1})


@pytest.mark.parametrize(
    ("model", "weights", "unlike"),
    [
        ("sts-epr", {1: 1 / 1, 3: 16 / 4, 4: 50 / 9, 5: 64 / 36}, {1: 1 / 1, 3: 16 / 16, 4: 50 / 25, 5: 1}),
        ("geosim-gravity", {1: 1, 3: 16 / 4, 4: 50 / 9, 5: 64 / 36}, {1: 1, 3: 16 / 2, 4: 50 / 3, 5: 64 / 6}),
        ("geosim-d", {1: 1, 3: 1 / 2, 4: 1 / 3, 5: 1 / 6}, {1: 1, 3: 1 / 4, 4: 1 / 9, 5: 1 / 36}),
        ("geosim", {1: 1, 3: 1, 4: 1, 5: 1}, {1: 1, 3: 1 / 2, 4: 1 / 3, 5: 1 / 6}),
    ],
)
def test_individual_exploration_measures_from_the_current_tile(model, weights, unlike):
    assert_follows(last_moves(TOWN, {"me": [0, 2, EXPLORE]}, model)["tile"], weights, unlike=unlike)


def test_social_return_goes_to_shared_places_by_the_friends_visits():
    scripts = {"me": [0, 1, 1, 1, 2, 3, 0, Action.SOCIAL_RETURN], "friend": [5, 2, 1, 2, 0, 2, 4]}
    last = last_moves(TOWN, scripts)
    assert set(last["action"]) == {"social_return"}
    assert_follows(last["tile"], {1: 1, 2: 3}, unlike={1: 1, 2: 2})


def test_social_exploration_goes_to_the_friends_other_places_by_the_friends_visits():
    scripts = {"me": [0, 1, 1, 1, 1, 1, 0, Action.SOCIAL_EXPLORATION], "friend": [5, 2, 1, 2, 0, 2, 4]}
    last = last_moves(TOWN, scripts)
    assert set(last["action"]) == {"social_exploration"}
    assert_follows(last["tile"], {2: 3, 4: 1, 5: 1}, unlike={2: 2, 4: 1, 5: 1})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "rho", "gamma", "alpha"),
    [({}, 0.6, 0.21, 0.2), ({"rho": 0.9, "gamma": 1, "alpha": 0.5}, 0.9, 1, 0.5)],
)
def test_exploring_fades_with_known_places_and_being_social_is_independent(settings, rho, gamma, alpha):
    def law(places):
        new = rho * places**-gamma
        return {
            "individual_exploration": new * (1 - alpha),
            "social_exploration": new * alpha,
            "individual_return": (1 - new) * (1 - alpha),
            "social_return": (1 - new) * alpha,
        }

    last = last_moves(TOWN, {"me": [0, 1, 0, None], "friend": [5, 1, 2]}, copies=6000, **settings)
    assert_follows(last["action"], law(2), unlike=law(3))


@pytest.mark.parametrize("action", [RETURN, Action.SOCIAL_RETURN])
def test_a_return_avoids_the_places_of_the_current_run(action):
    scripts = {"me": [0, 1, 2, 3, 0, 1, 2, action], "friend": [0, 1, 2, 3, 1, 2, 1]}
    last = last_moves(TOWN, scripts, copies=50)
    assert set(zip(last["action"], last["tile"], strict=True)) == {(action.name.lower(), 3)}


def test_ditras_avoids_only_home_and_the_current_tile():
    last = last_moves(TOWN, {"me": [0, 1, 2, 3, 0, 1, 2, RETURN]}, "ditras")
    assert_follows(last["tile"], {1: 2, 3: 1}, unlike={1: 1, 3: 1})


def test_recency_ranks_start_at_the_previous_place():
    def law(share):
        recent, visits = {3: 1, 2: 2**-1.6, 1: 3**-1.6, 0: 4**-1.6}, {3: 1, 2: 1, 1: 4, 0: 1}
        return {t: share * visits[t] / 7 + (1 - share) * recent[t] / sum(recent.values()) for t in visits}

    last = last_moves(TOWN, {"me": [0, 1, 1, 1, 1, 2, 3, 4, RETURN]}, "recency-epr", copies=4000)
    assert_follows(last["tile"], law(0.1), unlike=law(0))


def test_memory_counts_only_recent_visits_and_lets_a_forgotten_place_be_explored():
    history, settings = [0, 1, 1, 1, 2, 2, 3], {"memory_days": 4.5 / 24}  # at 07:00, since 02:30
    returned = last_moves(line([0, 1, 2, 4]), {"me": [*history, RETURN]}, "memory-epr", **settings)
    assert_follows(returned["tile"], {1: 1, 2: 2}, unlike={1: 2, 2: 2})
    explored = last_moves(
        line([0, 1, 2, 4]), {"me": [*history, EXPLORE]}, "memory-epr", copies=20, **settings
    )
    assert set(zip(explored["action"], explored["tile"], strict=True)) == {("individual_exploration", 0)}


def test_the_current_place_is_remembered_however_long_the_stay():
    last = last_moves(
        line([0, 1]), {"me": [0, 1, EXPLORE]}, "memory-epr", hours=[1, 99], copies=50, memory_days=1
    )
    assert set(last["tile"]) == {0}


def contacts(scripts, **settings):
    model = scripted(TOWN, scripts, "geosim", **settings)
    model.run_to_end()
    return [person.contact.uid for person in model.people if person.uid.startswith("me ")]


# At 04:00 the location vectors are me (1, 3, 0), ann (1, 0, 3), bob (0, 3, 1) and eve (0, 0, 4).
CIRCLE = {"me": [0, 1, 1, 1], "ann": [0, 2, 2, 2], "bob": [2, 1, 1, 1], "eve": [2, 2, 2, 2]}


@pytest.mark.parametrize("action", [Action.SOCIAL_RETURN, Action.SOCIAL_EXPLORATION])
def test_a_contact_is_drawn_by_cosine_similarity_once_the_weight_expires(action):
    chosen = contacts(CIRCLE | {"me": [*CIRCLE["me"], action]}, similarity_lifetime=3.5)
    assert_follows(chosen, {"ann": 1 / 10, "bob": 9 / 10}, unlike={"ann": 1, "bob": 4})


def test_until_it_expires_the_weight_is_that_of_a_shared_start():
    scripts = CIRCLE | {"me": [*CIRCLE["me"], Action.SOCIAL_RETURN]}
    assert set(contacts(scripts, similarity_lifetime=4.5, copies=100)) == {"ann"}


@pytest.mark.parametrize(("hour", "expected"), [(14, {"ann"}), (16, {"ann", "bob"})])
def test_a_refreshed_weight_lasts_one_lifetime_from_its_refresh(hour, expected):
    ask = Action.SOCIAL_RETURN  # at 10:00 only ann shares a place; then bob comes to share one too
    scripts = {"me": [0, 0, ask, 0, ask], "ann": [1, 0, 0, 0], "bob": [2, 2, 2, 0]}
    assert set(contacts(scripts, hours=[1, 10, 11, hour], similarity_lifetime=5, copies=100)) == expected


@pytest.mark.slow
def test_with_nobody_similar_the_contact_is_drawn_uniformly():
    chosen = contacts({"me": [0, Action.SOCIAL_EXPLORATION], "ann": [1], "bob": [2], "eve": [3]})
    assert_follows(chosen, {"ann": 1, "bob": 1, "eve": 1}, unlike={"ann": 1.6, "bob": 1, "eve": 1})


def test_the_contacts_of_explorers_but_not_of_returners_can_go_by_degree():
    copies, fans = 600, [f"fan{number}" for number in range(600)]
    friends = [("me", "ann"), ("me", "bob"), *(("bob", fan) for fan in fans)]
    others = {"ann": [0], "bob": [1]} | {fan: [2] for fan in fans}
    options = {"friends": friends, "copies": copies, "by_degree": True}
    chosen = contacts({"me": [0, Action.SOCIAL_EXPLORATION], **others}, **options)
    assert_follows(chosen, {"ann": 1, "bob": 2}, unlike={"ann": 1, "bob": 1})
    assert set(contacts({"me": [0, Action.SOCIAL_RETURN], **others}, **options)) == {"ann"}


@pytest.mark.parametrize("friend", ["ann", "zoe"])  # before and after "me" in the order of people
@pytest.mark.parametrize(("hours", "seen"), [([1.1, 1.9], {5}), ([1.9, 2.1], {3, 5})])
def test_others_see_a_visit_from_the_next_tick(friend, hours, seen):
    scripts = {"me": [0, 0, Action.SOCIAL_EXPLORATION], friend: [5, 3, 4]}
    assert set(last_moves(TOWN, scripts, hours=hours, copies=100)["tile"]) == seen


def test_people_see_their_own_visits_at_once():
    table = moves(scripted(TOWN, {"me": [0, *[EXPLORE] * 5]}, hours=[1.1, 1.2, 1.3, 1.4, 1.5], copies=50))
    assert (table.groupby("uid")["tile"].nunique() == 6).all()
