"""Builds frames and capture files. Nothing here touches a network."""

from __future__ import annotations

import ipaddress
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

SEND, SEND_IMMEDIATE, READ, READ_LAST = 0x04, 0x05, 0x0C, 0x0F
ACKNOWLEDGE, DATAGRAM, DATAGRAM_IMMEDIATE, CNP = 0x11, 0x64, 0x65, 0x81
ACK, RNR_NAK, SEQUENCE_NAK, ACCESS_NAK = 0x1F, 0x2C, 0x60, 0x62
ETHERNET, RAW_IP, COOKED, ERF, INFINIBAND, COOKED_V2 = 1, 101, 113, 197, 247, 276
MACS = bytes.fromhex("020000000001020000000002")


def transport(opcode: int, qp: int, psn: int, rest: bytes = b"") -> bytes:
    """A base transport header, what follows it, and a blank ICRC."""
    return struct.pack(">BxHII", opcode, 0xFFFF, qp, psn % 2**24) + rest + bytes(4)


@dataclass
class Way:
    """One direction between two hosts."""

    source: str = "10.0.0.1"
    destination: str = "10.0.0.2"
    qp: int = 0x11
    tos: int = 0x6A
    vlan_priority: int | None = None
    ip_id: int = 0

    def back(self, **changes: Any) -> Way:
        return replace(self, **{"source": self.destination, "destination": self.source, "qp": self.qp + 1, **changes})

    def ethernet(self, kind: int, body: bytes) -> bytes:
        tag = b"" if self.vlan_priority is None else struct.pack(">HH", 0x8100, self.vlan_priority << 13 | 100)
        return MACS + tag + struct.pack(">H", kind) + body

    def ip(self, protocol: int, body: bytes) -> bytes:
        addresses = ipaddress.ip_address(self.source).packed + ipaddress.ip_address(self.destination).packed
        if ":" in self.source:
            header = struct.pack(">IHBB", 6 << 28 | self.tos << 20, len(body), protocol, 64)
            return self.ethernet(0x86DD, header + addresses + body)
        self.ip_id = (self.ip_id + 1) % 2**16
        header = struct.pack(">BBHHHBBxx", 0x45, self.tos, 20 + len(body), self.ip_id, 0x4000, 64, protocol)
        return self.ethernet(0x0800, header + addresses + body)

    def udp(self, port: int, body: bytes) -> bytes:
        return self.ip(17, struct.pack(">HHHxx", 0xC000 + self.ip_id % 97, port, 8 + len(body)) + body)

    def tcp(self, ports: tuple[int, int], seq: int, ack: int, body: bytes = b"") -> bytes:
        return self.ip(6, struct.pack(">HHIIBBH4x", *ports, seq, ack, 0x50, 0x10, 0xFFFF) + body)

    def roce(self, opcode: int, psn: int, rest: bytes = b"") -> bytes:
        return self.udp(4791, transport(opcode, self.qp, psn, rest))

    def send(self, *psns: int) -> list[bytes]:
        return [self.roce(SEND, psn, bytes(16)) for psn in psns]

    def answer(self, psn: int, syndrome: int = ACK) -> list[bytes]:
        return [self.roce(ACKNOWLEDGE, psn, bytes([syndrome, 0, 0, 1]))]

    def read(self, psn: int, size: int) -> list[bytes]:
        return [self.roce(READ, psn, struct.pack(">QII", 0x1000, 7, size))]

    def cnp(self) -> list[bytes]:
        return [replace(self, tos=0xC2).roce(CNP, 0, bytes(16))]

    def manage(self, attribute: int, body: bytes) -> bytes:
        header = struct.pack(">II", 0x80010000, 1) + struct.pack(">BBBB12xH6x", 1, 7, 2, 3, attribute)
        return self.udp(4791, transport(DATAGRAM, 1, 0, header + body.ljust(232, b"\0")))


def connect(forth: Way, back: Way, proposal: int) -> list[bytes]:
    """The connection manager's request and reply."""
    return [
        forth.manage(0x10, struct.pack(">I28xI", proposal, back.qp << 8)),
        back.manage(0x13, struct.pack(">II4xI", 99, proposal, forth.qp << 8)),
    ]


def infiniband(source: int, destination: int, level: int, packet: bytes) -> bytes:
    return struct.pack(">xBHHH", level << 4 | 2, destination, (8 + len(packet)) // 4, source) + packet + bytes(2)


def erf(packet: bytes, dropped: int = 0) -> bytes:
    return struct.pack("<Q", 1 << 32) + struct.pack(">BBHHH", 21, 4, 16 + len(packet), dropped, len(packet)) + packet


def mac_control(body: bytes) -> bytes:
    return (bytes.fromhex("0180c20000010200000000028808") + body).ljust(60, b"\0")


def pause(quanta: int) -> bytes:
    return mac_control(struct.pack(">HH", 1, quanta))


def pfc(priority: int, quanta: int) -> bytes:
    return mac_control(struct.pack(">10H", 0x0101, 1 << priority, *(quanta * (i == priority) for i in range(8))))


def dcbx(*priorities: int, willing: bool = False) -> bytes:
    setting = bytes([willing << 7 | 8, sum(1 << each for each in priorities)])
    return MACS + bytes.fromhex("88cc02070402000000000204070302000000000206020078fe060080c20b") + setting + bytes(2)


def pcap(frames: Iterable[bytes], link: int = ETHERNET, step_ns: int = 10_000, snap: int = 65535) -> Iterator[bytes]:
    yield struct.pack("<IHH8xII", 0xA1B23C4D, 2, 4, snap, link)
    for i, frame in enumerate(frames):
        yield struct.pack("<IIII", *divmod(10**18 + i * step_ns, 10**9), min(snap, len(frame)), len(frame))
        yield frame[:snap]


def write_pcap(path: Path, frames: Iterable[bytes], **options: int) -> Path:
    with path.open("wb") as out:
        out.writelines(pcap(frames, **options))
    return path


def steady_traffic(connections: int, bursts: int, payload_size: int) -> Iterator[bytes]:
    """Connections take turns to send eight messages and get one ACK."""
    ways = [Way(source=f"10.1.0.{1 + i % 8}", qp=0x100 + 2 * i) for i in range(connections)]
    pairs = [(way.roce(SEND, 0, bytes(payload_size)), way.back().answer(0)[0]) for way in ways]

    def numbered(frame: bytes, psn: int) -> bytes:
        number = (psn % 2**24).to_bytes(3, "big")
        return b"".join((frame[:18], number[1:], frame[20:51], number, frame[54:]))

    for burst in range(bursts):
        turn, which = divmod(burst, connections)
        request, answer = pairs[which]
        first = which * 200_003 + turn * 8
        yield from (numbered(request, first + i) for i in range(8))
        yield numbered(answer, first + 7)
