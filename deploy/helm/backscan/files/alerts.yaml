# A plain Prometheus rule file. Every process reports the whole fleet, hence the `max`.
groups:
  - name: backscan
    rules:
      - alert: BackscanScanStale
        expr: max by (namespace, cluster) (backscan_cluster_stale) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Cluster {{ $labels.cluster }} has had no complete scan on schedule.
          description: Its results are out of date. Run `backscan doctor` in a worker.
      - alert: BackscanScanIncomplete
        expr: max by (namespace, cluster) (backscan_cluster_incomplete) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The last scan of cluster {{ $labels.cluster }} was partial or failed.
          description: Findings may be missing. `backscan runs` says what could not be read.
      - alert: BackscanPublishingIncomplete
        expr: max by (namespace, cluster) (backscan_publishing_incomplete) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Some reports are not being published in cluster {{ $labels.cluster }}.
          description: They may be missing or out of date. Run `backscan doctor` in a worker.
      - alert: BackscanMetricsAbsent
        expr: absent(backscan_cluster_stale)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No backscan process reports on any cluster.
          description: The other alerts cannot fire. Check the pods, the database and the scrape.
