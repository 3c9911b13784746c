# A finding lasts until its process exits. /snapshot on the instance names the function.
groups:
  - name: jitsnoop
    rules:
      - alert: JitDeoptLoop
        expr: jitsnoop_findings{kind="deopt-loop"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} keeps optimising and deoptimising a function"
          description: "The findings in http://{{ $labels.instance }}/snapshot name it."

      - alert: JitCodeCacheFull
        expr: jitsnoop_findings{kind="code-cache-full"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.command }} has run out of code cache"

      - alert: JitCompileStuck
        expr: jitsnoop_oldest_compile_age_seconds > 30
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.runtime }} compile has run for {{ $value | humanizeDuration }}"

      - alert: JitDeoptStorm
        expr: sum without (kind, reason) (rate(jitsnoop_deopts_total{kind!="osr"}[5m])) > 50
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.runtime }} deoptimises {{ $value | humanize }} times a second"

      - alert: JitNotWarmingUp
        expr: sum without (tier) (rate(jitsnoop_compile_duration_seconds_sum[5m])) > 0.25
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.runtime }} has kept {{ $value | humanizePercentage }} of a core compiling"

      - alert: JitsnoopOverBudget
        expr: >-
          rate(jitsnoop_watched_seconds_total[5m]) - rate(jitsnoop_covered_seconds_total[5m]) > 0.5
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Most phases of a {{ $labels.runtime }} process go unseen, to keep the budget"

      - alert: JitsnoopLosingData
        expr: rate(jitsnoop_lost_total[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "jitsnoop keeps losing data: {{ $labels.cause }}"
