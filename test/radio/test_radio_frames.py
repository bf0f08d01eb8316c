import random

import pytest
from pymavlink.dialects.v20 import common

from swarm.common.errors import InputError
from swarm.radio import packets
from swarm.radio.frames import Sealer, unseal
from swarm.radio.key import read_key, write_key

KEY, SESSION = bytes(range(32)), b"12345678"


@pytest.mark.parametrize("size", [1, 237, 238, 239, 2000])
def test_pymavlink_accepts_the_frames_and_their_signatures(size):
    body = random.Random(size).randbytes(size - 1) + b"\0"
    datagram = Sealer(KEY, SESSION).seal(body, 1000.0)
    link = common.MAVLink(None)
    link.signing.secret_key = KEY
    messages = link.parse_buffer(datagram)
    assert {(m.get_type(), m.get_signed()) for m in messages} == {("V2_EXTENSION", True)}
    assert b"".join(bytes(m.payload).rstrip(b"\0")[10:-1] for m in messages) == body
    assert unseal(KEY, datagram) == (SESSION, 1000.0, body)


def test_any_change_to_a_datagram_is_refused():
    datagram = Sealer(KEY, SESSION).seal(bytes(300), 5.0)
    for at in range(len(datagram)):
        assert unseal(KEY, datagram[:at]) is None
        assert unseal(KEY, datagram[:at] + bytes([datagram[at] ^ 1]) + datagram[at + 1 :]) is None
    assert unseal(KEY, datagram + b"\0") is None


def test_frames_of_two_datagrams_cannot_be_joined():
    sealer = Sealer(KEY, SESSION)
    first, second = sealer.seal(b"a" * 476, 5.0), sealer.seal(b"b" * 476, 5.0)
    half = len(first) // 2
    for joined in (first[:half] + second[half:], first[half:] + first[:half], first + second):
        assert unseal(KEY, joined) is None


def test_other_signed_mavlink_is_ignored():
    link = common.MAVLink(None)
    link.signing.secret_key, link.signing.sign_outgoing = KEY, True
    assert unseal(KEY, link.attitude_encode(1, 1, 1, 1, 1, 1, 1).pack(link)) is None


def test_a_packet_of_another_version_or_cut_short_never_raises():
    message = packets.Message("/traffic", 1, 0.5, 0.25, bytes(range(99)))
    packet = packets.Packet("a", 7, 2.0, b"\1\2", [packets.Reply(SESSION, 1.0, 0.5)], [message])
    body = packets.encode(packet)
    assert packets.decode(body) == packet
    assert packets.decode(b"\1" + body[1:]) is None
    for at in range(len(body)):
        cut = packets.decode(body[:at])
        assert cut is None or cut.messages in ([], [message])


def test_a_key_is_private_and_never_replaced(tmp_path):
    write_key(path := tmp_path / "fleet.key")
    key = read_key(path)
    assert (len(key), path.stat().st_mode & 0o777) == (32, 0o600)
    with pytest.raises(InputError, match="exists already"):
        write_key(path)
    path.write_bytes(b"\xef\xbb\xbf" + key.hex().upper().encode() + b"\r\n")
    assert read_key(path) == key
    path.chmod(0o644)
    with pytest.raises(InputError, match="chmod"):
        read_key(path)


@pytest.mark.parametrize("text", ["", "hunter2", "0" * 64, "ab" * 33])
def test_a_bad_key_is_refused_without_being_shown(tmp_path, text):
    (path := tmp_path / "fleet.key").write_text(text)
    path.chmod(0o600)
    with pytest.raises(InputError, match="swarm key") as error:
        read_key(path)
    assert not text or text not in str(error.value).replace(str(path), "")
