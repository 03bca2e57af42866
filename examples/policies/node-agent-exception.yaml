apiVersion: kyverno.io/v2
kind: PolicyException
metadata:
  name: node-agent
  namespace: monitoring
spec:
  exceptions:
    - policyName: no-privileged-containers
      ruleNames: ["*"]
  match:
    any:
      - resources:
          kinds: [DaemonSet]
          namespaces: [monitoring]
          names: [node-agent]
