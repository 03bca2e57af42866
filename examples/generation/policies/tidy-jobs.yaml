# A cleanup: every night, Jobs that have completed go, with their Pods. A CronJob tidies its own.
apiVersion: policies.kyverno.io/v1
kind: DeletingPolicy
metadata:
  name: tidy-jobs
spec:
  schedule: "0 3 * * *"
  deletionPropagationPolicy: Background
  matchConstraints:
    resourceRules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs]
  conditions:
    - name: has-no-owner
      expression: "!has(object.metadata.ownerReferences)"
    - name: has-completed
      expression: >-
        object.?status.?conditions.orValue([])
        .exists(c, c.type == "Complete" && c.status == "True")
