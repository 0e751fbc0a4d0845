from stsepr_mesa.app.transfer import Receiver


def test_pieces_that_are_lost_or_come_twice_make_the_same_file_once():
    receiver, file = Receiver(limit=9), {"key": "records", "token": "a", "name": "a.csv", "size": 4}
    pieces = [(0, b"ab"), (0, b"ab"), (2, b""), (2, b"cd"), (2, b"cd")]
    answers = [receiver.take(file | {"offset": offset}, [data]) for offset, data in pieces]
    assert answers == [(2, None), (2, None), (2, None), (None, ("a.csv", b"abcd")), (None, None)]
