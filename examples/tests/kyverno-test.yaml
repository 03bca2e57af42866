apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: examples
policies:
  - ../policies/inherit-cost-centre.yaml
  - ../policies/no-privileged-containers.yaml
  - ../policies/pin-images.yaml
  - ../policies/require-team-label.yaml
exceptions:
  - ../policies/node-agent-exception.yaml
resources:
  - ../manifests/monitoring.yaml
  - ../manifests/shop.yaml
targetResources:
  - ../manifests/shop.yaml
results:
  - policy: no-privileged-containers
    rule: unprivileged
    kind: Deployment
    resources: [shop/search]
    result: fail
  - policy: no-privileged-containers
    rule: unprivileged
    kind: DaemonSet
    resources: [monitoring/node-agent]
    result: skip
  - policy: require-team-label
    rule: has-team
    kind: Deployment
    resources: [shop/cart]
    result: pass
  - policy: pin-images
    isValidatingPolicy: true
    kind: Deployment
    resources: [shop/search]
    result: fail
  - policy: inherit-cost-centre
    rule: copy-from-namespace
    kind: Deployment
    resources: [shop/cart]
    patchedResources: cart-with-cost-centre.yaml
    result: pass
