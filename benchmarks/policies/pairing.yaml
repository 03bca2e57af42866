apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: mark-users
spec:
  rules:
    - name: mark-users
      match:
        any:
          - resources:
              kinds: [ConfigMap]
      mutate:
        mutateExistingOnPolicyUpdate: true
        targets:
          - apiVersion: v1
            kind: ServiceAccount
            preconditions:
              all:
                - key: "{{ target.metadata.labels.uses }}"
                  operator: Equals
                  value: "{{ request.object.metadata.name }}"
        patchStrategicMerge:
          metadata:
            annotations:
              example.com/settings: "{{ request.object.metadata.name }}"
