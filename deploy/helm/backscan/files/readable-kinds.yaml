# Every kind of Kubernetes' own that can be listed, except Secrets. Namespaces also give the
# cluster's identity: the uid of kube-system.
- apiGroups: [""]
  resources: [componentstatuses, configmaps, endpoints, events, limitranges, namespaces, nodes,
    persistentvolumeclaims, persistentvolumes, pods, podtemplates, replicationcontrollers,
    resourcequotas, serviceaccounts, services]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings,
    mutatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings,
    validatingwebhookconfigurations]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
- apiGroups: [apps]
  resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests, clustertrustbundles, podcertificaterequests]
- apiGroups: [coordination.k8s.io]
  resources: [leasecandidates, leases]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
- apiGroups: [events.k8s.io]
  resources: [events]
- apiGroups: [flowcontrol.apiserver.k8s.io]
  resources: [flowschemas, prioritylevelconfigurations]
- apiGroups: [internal.apiserver.k8s.io]
  resources: [storageversions]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses, ingresses, ipaddresses, networkpolicies, servicecidrs]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings, clusterroles, rolebindings, roles]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates,
    resourceslices]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments,
    volumeattributesclasses]
- apiGroups: [storagemigration.k8s.io]
  resources: [storageversionmigrations]

# What `installed_policies` imports.
- apiGroups: [kyverno.io]
  resources: [cleanuppolicies, clustercleanuppolicies, clusterpolicies, globalcontextentries,
    policies, policyexceptions]
- apiGroups: [policies.kyverno.io]
  resources: [deletingpolicies, generatingpolicies, imagevalidatingpolicies, mutatingpolicies,
    namespaceddeletingpolicies, namespacedgeneratingpolicies, namespacedimagevalidatingpolicies,
    namespacedmutatingpolicies, namespacedvalidatingpolicies, policyexceptions, validatingpolicies]

# Tells whether Argo CD manages an object that has only the label app.kubernetes.io/instance.
- apiGroups: [argoproj.io]
  resources: [applications]
