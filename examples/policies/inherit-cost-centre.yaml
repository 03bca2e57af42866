# A mutate-existing rule: each Namespace is a trigger, and its Deployments are the targets.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: inherit-cost-centre
  annotations:
    policies.kyverno.io/category: Ownership
spec:
  rules:
    - name: copy-from-namespace
      match:
        any:
          - resources:
              kinds: [Namespace]
              selector:
                matchLabels:
                  cost-centre: "?*"
      mutate:
        mutateExistingOnPolicyUpdate: true
        targets:
          - apiVersion: apps/v1
            kind: Deployment
            namespace: "{{ request.object.metadata.name }}"
        patchStrategicMerge:
          metadata:
            labels:
              cost-centre: '{{ request.object.metadata.labels."cost-centre" }}'
