apiVersion: v2
name: backscan
description: Audit and repair what already runs in Kubernetes clusters, with Kyverno policies
type: application
version: 0.1.0
appVersion: 0.1.0
