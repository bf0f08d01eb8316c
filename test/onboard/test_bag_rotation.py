from swarm.onboard.bag_rotation import next_bag


def test_the_oldest_bags_make_room_and_nothing_else_does(tmp_path):
    (tmp_path / "keep-this-flight").mkdir()
    (tmp_path / "keep-this-flight" / "0.mcap").write_bytes(bytes(5000))
    made = []
    for _ in range(25):
        made.append(next_bag(tmp_path, cap=1000))
        made[-1].mkdir()
        (made[-1] / "0.mcap").write_bytes(bytes(100))
    assert sorted(tmp_path.iterdir()) == [*made[-10:], tmp_path / "keep-this-flight"]
    assert made[-1].name.startswith("flight000025-")
