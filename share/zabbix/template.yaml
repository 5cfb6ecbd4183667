# Import into Zabbix 6.0 or later. The agent needs tickwire.conf.
zabbix_export:
  version: '6.0'
  groups:
    - uuid: e7ae8ec72b5140739f17dfee8c4f3a7e
      name: Templates/Trading
  templates:
    - uuid: e02b9c0c32364f7da526d40912adb531
      template: Tickwire
      name: Tickwire
      description: The findings and probes of the last tickwire inspect.
      groups:
        - name: Templates/Trading
      items:
        - uuid: 476a208d1e26434e95f4a4bcbdbb3964
          name: Inspection passed
          key: 'tickwire.inspect[ok]'
          delay: 1m
          triggers:
            - uuid: 99873bd95f6c46e89e652173c557b4c6
              expression: 'last(/Tickwire/tickwire.inspect[ok])=0'
              name: The Tickwire inspection failed
              priority: WARNING
            - uuid: bd4795ae99bd4d218b540f542e8dd6b6
              expression: 'nodata(/Tickwire/tickwire.inspect[ok],15m)=1'
              name: The Tickwire inspection cannot be read
              priority: WARNING
        - uuid: 688fbdf845a5491bb3d8b1d011de1ada
          name: Inspection time
          key: 'tickwire.inspect[time_s]'
          delay: 1m
          units: unixtime
          triggers:
            - uuid: 385fc447d6aa449b8cbd0d4b71ec4121
              expression: 'now()-last(/Tickwire/tickwire.inspect[time_s])>{$TICKWIRE.MAX_AGE}'
              name: The Tickwire inspection is late
              priority: WARNING
        - uuid: 7f8009555f7c4b35a5e3775400dba393
          name: Inspection errors
          key: 'tickwire.inspect[errors]'
          delay: 1m
        - uuid: 8f694b6797574569b4aad54953968c9d
          name: Inspection warnings
          key: 'tickwire.inspect[warnings]'
          delay: 1m
      discovery_rules:
        - uuid: 8e6db07bf4fd425d9bc692fd922a1b1f
          name: Findings
          key: 'tickwire.inspect[findings]'
          delay: 1m
          lifetime: 7d
          item_prototypes:
            - uuid: 90059020767b44dbbe2003ee0e0afb9e
              name: '{#ID} at {#SUBJECT}: severity'
              key: 'tickwire.finding[{#KEY},severity]'
              delay: 1m
              description: 0 is gone, 1 a warning and 2 an error.
              trigger_prototypes:
                - uuid: 63f2e0eb0b274c2ea95090a8a591b009
                  expression: 'last(/Tickwire/tickwire.finding[{#KEY},severity])=1'
                  name: 'Warning: {#ID} at {#SUBJECT}'
                  priority: WARNING
                - uuid: 7521705c67264b05a68e4555c3e56e03
                  expression: 'last(/Tickwire/tickwire.finding[{#KEY},severity])=2'
                  name: 'Error: {#ID} at {#SUBJECT}'
                  priority: HIGH
            - uuid: 0cb6b9b6a084494fbeb2cb1b2864655e
              name: '{#ID} at {#SUBJECT}: message and fix'
              key: 'tickwire.finding[{#KEY},message]'
              delay: 1m
              trends: '0'
              value_type: TEXT
              preprocessing:
                - type: DISCARD_UNCHANGED_HEARTBEAT
                  parameters:
                    - 12h
        - uuid: 2663d4ac17ff4a899d1ea5aabee7c6f0
          name: Peers
          key: 'tickwire.inspect[peers]'
          delay: 10m
          lifetime: 7d
          item_prototypes:
            - uuid: 07d8e551916141a5aa4dd496cd831e72
              name: '{#PEER} answered'
              key: 'tickwire.peer[{#PEER},up]'
              delay: 1m
            - uuid: 4593ba4d73584dfba3a0d49ba3149b7a
              name: '{#PEER} round trip, median'
              key: 'tickwire.peer[{#PEER},p50_ns]'
              delay: 10m
              units: '!ns'
            - uuid: 6eea298d5696477db4ac3ae80b59d773
              name: '{#PEER} round trip, 99th percentile'
              key: 'tickwire.peer[{#PEER},p99_ns]'
              delay: 10m
              units: '!ns'
      macros:
        - macro: '{$TICKWIRE.MAX_AGE}'
          value: 750m
          description: A little more than the time between two inspections.
