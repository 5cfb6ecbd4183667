# Alerts on what `tickwire inspect --prometheus` writes. Each holds until an inspection no longer finds its cause.
groups:
  - name: tickwire-inspect
    rules:
      - alert: TickwireError
        expr: tickwire_finding{severity="error", id!="peer_unreachable"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.id }} at {{ $labels.subject }}"
      - alert: TickwireWarning
        expr: tickwire_finding{severity="warning"} > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.id }} at {{ $labels.subject }}"
      - alert: TickwirePeerDown
        expr: tickwire_peer_up == 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.peer }} did not answer the latency probe"
      # The timer runs every 12 hours, so this fires before the session that the missed run was for.
      - alert: TickwireInspectionLate
        expr: time() - tickwire_inspect_last_run_timestamp_seconds > 12.5 * 3600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the last inspection is over 12.5 hours old"
      - alert: TickwireInspectionMissing
        expr: last_over_time(tickwire_inspect_ok[1d]) unless tickwire_inspect_ok
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the inspection's metrics have gone"
