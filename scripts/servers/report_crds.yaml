# The least that lets a cluster hold PolicyReports, for the playground and the tests.
# A real cluster should have the upstream definitions, which also check each field.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyreports.wgpolicyk8s.io
spec:
  group: wgpolicyk8s.io
  scope: Namespaced
  names: {kind: PolicyReport, plural: policyreports, shortNames: [polr]}
  versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .scope.kind}
        - {name: Object, type: string, jsonPath: .scope.name}
        - {name: Pass, type: integer, jsonPath: .summary.pass}
        - {name: Fail, type: integer, jsonPath: .summary.fail}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicyreports.wgpolicyk8s.io
spec:
  group: wgpolicyk8s.io
  scope: Cluster
  names: {kind: ClusterPolicyReport, plural: clusterpolicyreports, shortNames: [cpolr]}
  versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .scope.kind}
        - {name: Object, type: string, jsonPath: .scope.name}
        - {name: Pass, type: integer, jsonPath: .summary.pass}
        - {name: Fail, type: integer, jsonPath: .summary.fail}
