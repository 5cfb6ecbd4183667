"""A small, sound set of OpenSM's files, and the four-host fabric that they are written for."""

GUIDS = [0x0002C90300000001 + 0x100 * host for host in range(1, 5)]

OPTIONS = """\
# The master
sm_priority 14
sminfo_polling_timeout 500
polling_retry_number 2
routing_engine minhop
partition_config_file /etc/opensm/partitions.conf
qos TRUE
qos_policy_file /etc/opensm/qos-policy.conf
max_op_vls 3
qos_high_limit 240
qos_sl2vl 0,1,2,3,0,0,0,0,0,0,0,0,0,0,0,0
qos_vlarb_high 1:192
qos_vlarb_low 0:32,2:192,3:32
"""

PARTITIONS = """\
# h1 is the manager
Default=0x7fff, ipoib : ALL=limited, SELF=full ;
TRADE=0x0010, ipoib, mtu=4, rate=3, sl=1, defmember=full :
    0x0002c90300000201, 0x0002c90300000301 ;
MDATA=0x0020, ipoib, sl=2 :
    mgid=ff12::1:2,sl=2
    0x0002c90300000401=full, 0x0002c90300000201=limited ;
"""

POLICY = """\
port-groups
    port-group
        name: Feeds
        port-guid: 0x0002c90300000401
        node-type: SELF
    end-port-group
end-port-groups
qos-levels
    qos-level
        name: DEFAULT
        sl: 0
    end-qos-level
    qos-level
        name: Orders # first
        sl: 1
        mtu-limit: 4
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        use: the trading partition
        pkey: 0x0010
        qos-level-name: Orders
    end-qos-match-rule
    qos-match-rule
        source: Feeds
        qos-class: 7-9,11
        qos-level-name: DEFAULT
    end-qos-match-rule
end-qos-match-rules
qos-ulps
    sdp, port-num 30000 : 2
    any, service-id 0x1061b58 : 3
end-qos-ulps
"""

FILES = {"opensm.conf": OPTIONS, "partitions.conf": PARTITIONS, "qos-policy.conf": POLICY}

TOPOLOGY = 'switchguid=0x2c90200000010\nSwitch 8 "leaf"\n' + "".join(f'[{i}] "h{i}"[1] # 4xFDR\n' for i in range(1, 5))
TOPOLOGY += "".join(
    f'\ncaguid={guid - 1:#x}\nCa 1 "h{i}"\n[1] "leaf"[{i}] # 4xFDR\n' for i, guid in enumerate(GUIDS, 1)
)


def write_files(folder, changed=None):
    """Writes the set. `changed` gives a file other text or bytes, or None to leave it out."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (FILES | (changed or {})).items():
        if content is not None:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def edited(name, old, new):
    assert old in FILES[name], old
    return {name: FILES[name].replace(old, new, 1)}
