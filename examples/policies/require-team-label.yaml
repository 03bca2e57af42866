apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: require-team-label
  annotations:
    policies.kyverno.io/severity: low
    policies.kyverno.io/category: Ownership
spec:
  rules:
    - name: has-team
      match:
        any:
          - resources:
              kinds: [Deployment, StatefulSet, CronJob]
      validate:
        message: Say who runs this workload with a team label.
        pattern:
          metadata:
            labels:
              team: "?*"
