apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: pin-images
  annotations:
    policies.kyverno.io/severity: medium
    policies.kyverno.io/category: Supply chain
    backscan/schedule: "*/15 * * * *"
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  variables:
    - name: moving
      expression: object.spec.containers.map(c, c.image).filter(i, image(i).identifier() == 'latest')
  validations:
    - expression: size(variables.moving) == 0
      messageExpression: "'Pin ' + variables.moving.join(' and ') + ' to a version.'"
