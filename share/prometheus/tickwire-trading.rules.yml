# Alerts on what `tickwire metrics` serves. A process is on one host only, so the rules look across a cluster's hosts.
# Silence them for the hours in which the cluster is meant to be off.
groups:
  - name: tickwire-trading
    rules:
      - alert: TickwireProcessDown
        expr: max by (cluster, process) (tickwire_process_up) == 0
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cluster }}: process {{ $labels.process }} is down or frozen"
      - alert: TickwireNoPrimary
        expr: >-
          group by (cluster, partition) (last_over_time(tickwire_core_serving[1d]))
          unless on (cluster, partition) tickwire_core_serving == 1
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cluster }}: partition {{ $labels.partition }} has no primary"
      - alert: TickwireReplicaOutOfSync
        expr: tickwire_replica_in_sync == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }}: replica {{ $labels.replica }} cannot take over"
      - alert: TickwireJournalAlarm
        expr: tickwire_core_bus_alarm == 1
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cluster }}: core {{ $labels.role }} has the alarm {{ $labels.alarm }}"
      - alert: TickwireVenueDown
        expr: tickwire_venue_logged_on == 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cluster }}: partition {{ $labels.partition }} is not logged on to {{ $labels.exchange }}"
      - alert: TickwireVenueAlarm
        expr: max by (cluster, partition) (increase(tickwire_core_alarms_total[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cluster }}: an exchange sent partition {{ $labels.partition }} something that makes no sense"
      - alert: TickwireSourceSilent
        expr: tickwire_feed_source_silent == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }}: source {{ $labels.source }} gives no ticks in trading hours"
      - alert: TickwireBooksInDoubt
        expr: tickwire_core_problem{problem!="margin_call"} == 1
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cluster }}: partition {{ $labels.partition }} has the problem {{ $labels.problem }}"
      - alert: TickwireMarginCall
        expr: tickwire_core_margin_calls > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cluster }}: partition {{ $labels.partition }} has accounts in margin call: {{ $value }}"
      - alert: TickwireMarginWarning
        expr: tickwire_core_margin_warnings > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }}: partition {{ $labels.partition }} has accounts near a margin call: {{ $value }}"
      - alert: TickwireLimitWarning
        expr: tickwire_core_limit_warnings > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }}: partition {{ $labels.partition }} has accounts near a limit: {{ $value }}"
      - alert: TickwireNotTrading
        expr: >-
          (tickwire_core_halted == 1 or tickwire_core_close_only == 1 or tickwire_core_journal_full == 1)
          and tickwire_core_serving == 1
        for: 15s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }}: partition {{ $labels.partition }} takes no orders"
      - alert: TickwireFeedGap
        expr: increase(tickwire_strategy_feed_gaps_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.role }} has missed ticks"
