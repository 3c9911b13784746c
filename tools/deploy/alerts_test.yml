# promtool test rules tools/deploy/alerts_test.yml
# For each alert, instance "ill" must fire and instance "well" must not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: jitsnoop_findings{instance="ill",kind="deopt-loop",command="node"}
        values: 1x60
      - series: jitsnoop_findings{instance="ill",kind="code-cache-full",command="java"}
        values: 1x60
      - series: jitsnoop_findings{instance="well",kind="bailout",command="node"}
        values: 1x60
      - series: jitsnoop_oldest_compile_age_seconds{instance="ill",runtime="v8"}
        values: 0+60x60
      - series: jitsnoop_oldest_compile_age_seconds{instance="well",runtime="v8"}
        values: 2x60
      - series: jitsnoop_deopts_total{instance="ill",runtime="v8",kind="eager"}
        values: 0+2400x60
      - series: jitsnoop_deopts_total{instance="ill",runtime="v8",kind="lazy"}
        values: 0+2400x60
      - series: jitsnoop_deopts_total{instance="well",runtime="v8",kind="osr"}
        values: 0+9000x60
      - series: jitsnoop_compile_duration_seconds_sum{instance="ill",runtime="hotspot",tier="c2"}
        values: 0+30x60
      - series: jitsnoop_compile_duration_seconds_sum{instance="well",runtime="hotspot",tier="c2"}
        values: 0+60x10 660x50
      - series: jitsnoop_watched_seconds_total{instance="ill",runtime="dart"}
        values: 0+60x60
      - series: jitsnoop_covered_seconds_total{instance="ill",runtime="dart"}
        values: 0+6x60
      - series: jitsnoop_watched_seconds_total{instance="well",runtime="dart"}
        values: 0+60x60
      - series: jitsnoop_covered_seconds_total{instance="well",runtime="dart"}
        values: 0+55x60
      - series: jitsnoop_lost_total{instance="ill",cause="functions"}
        values: 0+5x60
      - series: jitsnoop_lost_total{instance="well",cause="functions"}
        values: 0 5x59
    alert_rule_test:
      - alertname: JitDeoptLoop
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill, kind: deopt-loop, command: node}
            exp_annotations:
              summary: node keeps optimising and deoptimising a function
              description: The findings in http://ill/snapshot name it.
      - alertname: JitCodeCacheFull
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: ill, kind: code-cache-full, command: java}
            exp_annotations: {summary: java has run out of code cache}
      - alertname: JitCompileStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill, runtime: v8}
            exp_annotations: {summary: A v8 compile has run for 2m 0s}
      - alertname: JitDeoptStorm
        eval_time: 9m
      - alertname: JitDeoptStorm
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill, runtime: v8}
            exp_annotations: {summary: v8 deoptimises 80 times a second}
      - alertname: JitNotWarmingUp
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill, runtime: hotspot}
            exp_annotations: {summary: hotspot has kept 50% of a core compiling}
      - alertname: JitsnoopOverBudget
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: info, instance: ill, runtime: dart}
            exp_annotations: {summary: "Most phases of a dart process go unseen, to keep the budget"}
      - alertname: JitsnoopLosingData
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, instance: ill, cause: functions}
            exp_annotations: {summary: "jitsnoop keeps losing data: functions"}
