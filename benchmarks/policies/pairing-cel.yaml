apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: mark-users
spec:
  evaluation:
    mutateExisting:
      enabled: true
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}
  targetMatchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts]}
  targetMatchConditions:
    - name: uses-it
      expression: object.metadata.labels.uses == request.name
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{metadata: Object.metadata{annotations: {'example.com/settings': request.name}}}
