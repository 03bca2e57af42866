apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-privileged-containers
  annotations:
    policies.kyverno.io/severity: high
    policies.kyverno.io/category: Security
spec:
  rules:
    - name: unprivileged
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A privileged container can take over its node.
        pattern:
          spec:
            containers:
              - =(securityContext):
                  =(privileged): false
